"""Running a model without training it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import torch
from torch import nn

# Threads may share a model: the first to come notes each mode, and the last to leave restores it.
_lock = Lock()
_users: Counter[nn.Module] = Counter()
_modes: dict[nn.Module, bool] = {}


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Turn dropout and gradients off, then put every module back in the mode that it had."""
    modules = list(model.modules())
    with _lock:
        _modes.update({module: module.training for module in modules if module not in _users})
        _users.update(modules)
    try:
        model.eval()
        with torch.no_grad():
            yield
    finally:
        with _lock:
            _users.subtract(modules)
            for module in [module for module in modules if not _users[module]]:
                module.training = _modes.pop(module)
                del _users[module]
