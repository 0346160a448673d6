"""The encoder-decoders that the Transformer displaced, cut down to their main ideas.

Each maps a source (B, S) and a shifted target (B, T) to logits (B, T, V), as `Transformer` does.
"""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from transformer import PAD, scaled_dot_product_attention


class Tables(nn.Module):
    """What both rivals read and write with. Tied, they are scaled as the Transformer's are."""

    def __init__(self, vocab_size: int, d: int, dropout: float, tied: bool) -> None:
        super().__init__()
        self.embedding, self.logits = nn.Embedding(vocab_size, d), nn.Linear(d, vocab_size)
        self.drop, self.scale = nn.Dropout(dropout), d**0.5 if tied else 1.0
        if tied:
            nn.init.normal_(self.embedding.weight, std=1 / self.scale)
            self.logits.weight = self.embedding.weight

    def embed(self, ids: Tensor, positions: Tensor | None = None) -> Tensor:
        x = self.embedding(ids) * self.scale
        return self.drop(x if positions is None else x + positions[: ids.shape[1]])


class RecurrentModel(Tables):
    """An LSTM in each direction over the source, one over the target, and attention between them.

    As in Luong et al. (2015) without input feeding, so that PyTorch's LSTM does all the looping.
    """

    def __init__(
        self,
        vocab_size: int,
        d: int,
        n_layers: int = 1,
        *,
        dropout: float = 0.0,
        tied: bool = False,
    ) -> None:
        super().__init__(vocab_size, d, dropout, tied)
        lstm = partial(nn.LSTM, num_layers=n_layers, batch_first=True, dropout=dropout)
        self.encoder, self.decoder = lstm(d, d // 2, bidirectional=True), lstm(d, d)
        self.w_q = nn.Linear(d, d, bias=False)
        self.join = nn.Linear(2 * d, d)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        real = source != PAD
        # Packed, so that the backward LSTM starts at a word's end and not in its padding.
        packed = pack_padded_sequence(self.embed(source), real.sum(dim=1).cpu(), True, False)
        states, last = self.encoder(packed)
        memory = pad_packed_sequence(states, True, total_length=source.shape[1])[0]
        first = tuple(torch.cat([each[0::2], each[1::2]], dim=-1) for each in last)
        x = self.decoder(self.embed(target), first)[0]
        read = scaled_dot_product_attention(self.w_q(x), memory, memory, real[:, None])[0]
        return self.logits(self.drop(self.join(torch.cat([x, read], dim=-1)).tanh()))


class ConvolutionalModel(Tables):
    """Gated convolutions with learned positions, and attention in every decoder layer.

    As in Gehring et al. (2017), with LayerNorm in place of their scaling and weight norm.
    """

    def __init__(
        self,
        vocab_size: int,
        d: int,
        n_layers: int,
        max_positions: int = 32,
        *,
        dropout: float = 0.0,
        tied: bool = False,
    ) -> None:
        super().__init__(vocab_size, d, dropout, tied)
        self.positions = nn.Parameter(torch.randn(max_positions, d))
        # A kernel of three taps is a linear map of three neighbours side by side.
        self.encoder = nn.ModuleList(nn.Linear(3 * d, 2 * d) for _ in range(n_layers))
        self.decoder = nn.ModuleList(nn.Linear(3 * d, 2 * d) for _ in range(n_layers))
        self.w_q = nn.ModuleList(nn.Linear(d, d) for _ in range(n_layers))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        real = source != PAD
        keys = letters = self.embed(source, self.positions)
        for kernel in self.encoder:
            keys = self.gated(kernel, keys * real[..., None], left=1)
        values = keys + letters
        x = self.embed(target, self.positions)
        for kernel, w_q in zip(self.decoder, self.w_q, strict=True):
            x = self.gated(kernel, x, left=2)  # no tap to the right: causal
            x = x + scaled_dot_product_attention(w_q(x), keys, values, real[:, None])[0]
        return self.logits(x)

    def gated(self, kernel: nn.Module, x: Tensor, left: int) -> Tensor:
        padded, n = F.pad(x, (0, 0, left, 2 - left)), x.shape[1]
        taps = torch.cat([padded[:, i : i + n] for i in range(3)], dim=-1)
        return F.layer_norm(x + self.drop(F.glu(kernel(taps))), x.shape[-1:])
