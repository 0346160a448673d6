"""CTranslate2 in a process of its own, for comparisons on more than one thread.

It runs a team of OpenMP threads beside PyTorch's. Once one process has more such threads than there
are cores, they sleep between operations where they would have waited awake. That slows every
contender, and those with the smallest operations most.
"""

import pickle
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

import torch

from experiments.benchmark.decoding_peers import Decode, ctranslate2
from transformer import Transformer

_decode: Decode  # set in the other process only


@contextmanager
def ctranslate2_apart(model: Transformer) -> Iterator[Decode]:
    """`ctranslate2(model)` on as many threads as torch has. With one, it stays in this process."""
    if (threads := torch.get_num_threads()) == 1:
        yield ctranslate2(model)
        return
    # As bytes, since tensors would go through shared memory, of which a container may have little.
    with ProcessPoolExecutor(
        1, get_context("spawn"), _load, (pickle.dumps(model), threads)
    ) as pool:
        yield lambda source, length: pool.submit(_search, source.tolist(), length).result()


def _load(model: bytes, threads: int) -> None:
    global _decode
    torch.set_num_threads(1)
    _decode = ctranslate2(pickle.loads(model), threads)


def _search(source: list[list[int]], length: int) -> list[list[int]]:
    return _decode(torch.tensor(source), length)
