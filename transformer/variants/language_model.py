"""One causal stack, as in GPT (Radford et al. 2018): the decoder without its cross-attention."""

import torch
from torch import Tensor, nn

from transformer.model.cache import KVCache
from transformer.model.config import Config
from transformer.model.embedding import Embeddings
from transformer.model.layers import EncoderLayer
from transformer.model.masks import causal_mask
from transformer.model.stacks import Stack


class CausalLayer(EncoderLayer):
    """An encoder layer's two sub-layers, which can also use a cache."""

    def forward(
        self, x: Tensor, mask: Tensor | None = None, cache: KVCache | None = None
    ) -> Tensor:
        cached = {} if cache is None else {"cache": cache}
        x = self.around_self(x, lambda x: self.self_attention(x, mask=mask, **cached))
        return self.around_feed_forward(x, self.feed_forward)


class CausalStack(Stack):
    """Turn embeddings (B, T, d_model) into vectors that know their past."""

    def __init__(self, config: Config) -> None:
        n_layers = config.n_decoder_layers or config.n_layers
        super().__init__(config, CausalLayer, n_layers, causal=True)

    def forward(self, x: Tensor, cache: KVCache | None = None) -> Tensor:
        past, length = (0 if cache is None else cache.length), x.shape[1]
        check_context(past + length, self.positions.limit)
        at = torch.arange(past, past + length, device=x.device)
        mask = causal_mask(length, past=past, device=x.device)
        return self.through_layers(self.positions.add(x, at), mask, cache)

    def through_layers(self, x: Tensor, mask: Tensor | None, cache: KVCache | None) -> Tensor:
        x = self.dropout(x)
        for layer in self.layers:
            x = layer(x, mask, cache)
        return self.final_norm(x)


class LanguageModel(nn.Module):
    """One causal stack, which gives logits for the token after each of a text's tokens.

    For `train` and `cross_entropy`, a batch is one tensor of ids. `greedy_decode`, `beam_search`
    and `sample` take prompts, padded on the right, and return what follows them.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.embeddings = Embeddings(config)
        self.embeddings.target = self.embeddings.source  # one text, so one table to read it
        self.decoder = CausalStack(config)

    def forward(self, ids: Tensor, cache: KVCache | None = None) -> Tensor:
        """Ids (B, T) give logits (B, T, V). With a cache, pass only the new ids."""
        x = self.embeddings.look_up(ids, self.embeddings.target)  # (B, T, d_model)
        return self.embeddings.logits(self.decoder(x, cache))


def check_context(length: int, limit: int | None) -> None:
    """Refuse a text that the model has too few positions for."""
    if limit is not None and length > limit:
        raise ValueError(
            f"a text of {length:,} tokens is longer than the model's context of {limit:,}; "
            "shorten it"
        )
