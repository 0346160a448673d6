"""The model as functions of a reader's weights, with the usual mistakes built in."""

import re
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from transformer.common.special import PAD
from transformer.model.masks import causal_mask, padding_mask
from transformer.workbook import functions
from transformer.workbook.comparing import Code, Mistakes


class Reference:
    """Each method is a piece. `at` is the start of its weights' names, and `slip` the mistakes."""

    def __init__(self, weights: dict[str, Tensor], n_heads: int = 1, **slip: Any) -> None:
        self.weights, self.n_heads, self.slip = weights, n_heads, slip
        self.states: dict[str, Tensor] = {}  # each sub-layer's output, in order

    def linear(self, x: Tensor, at: str) -> Tensor:
        return F.linear(x, self.weights[f"{at}.weight"], self.weights.get(f"{at}.bias"))

    def multi_head(self, x: Tensor, context: Tensor, mask: Tensor | None, at: str = "") -> Tensor:
        slip = self.slip
        tokens = x, *(x if name in slip.get("from_x", "") else context for name in "kv")
        query, key, value = (
            functions.split_heads(self.linear(part, f"{at}w_{name}"), self.n_heads, **slip)
            for part, name in zip(tokens, slip.get("matrices", "qkv"), strict=True)
        )
        width = x.shape[-1] if "wide_scale" in slip else query.shape[-1]
        scores = query @ key.mT / width**0.5
        if mask is not None and "no_mask" not in slip:
            scores = scores.masked_fill(~mask, -torch.inf)
        joined = functions.join_heads(scores.softmax(-1) @ value, **slip)
        return joined if "no_mixing" in slip else self.linear(joined, f"{at}w_o")

    def feed_forward(self, x: Tensor, at: str = "") -> Tensor:
        hidden = self.slip.get("bend", torch.relu)(self.linear(x, f"{at}w_1"))
        return self.slip.get("after", lambda y, x: y)(self.linear(hidden, f"{at}w_2"), x)

    def norm(self, x: Tensor, at: str = "") -> Tensor:
        gain, bias = self.weights[f"{at}gain"], self.weights[f"{at}bias"]
        return functions.layer_norm(x, gain, bias, **self.slip)

    def residual(self, x: Tensor, sublayer: Code, at: str = "") -> Tensor:
        wrap = self.slip.get("wrap", lambda x, f, norm: norm(x + f(x)))
        name = re.sub(r"around_\w+", "around_self", at) if "one_norm" in self.slip else at
        self.states[at[:-1]] = output = wrap(x, sublayer, lambda x: self.norm(x, f"{name}norm."))
        return output

    def look_up(self, ids: Tensor, at: str = "") -> Tensor:
        table = self.weights[f"{at}table"]
        return table[ids] * table.shape[self.slip.get("width", 1)] ** self.slip.get("power_in", 0.5)

    def logits(self, x: Tensor, at: str = "") -> Tensor:
        logits = x @ self.weights[f"{at}table"].T * x.shape[-1] ** self.slip.get("power_out", 0)
        return self.slip.get("last", lambda x, axis: x)(logits, -1)

    def layer(self, x: Tensor, mask: Any, memory: Any = None, at: str = "") -> Tensor:
        """An encoder's layer or, with a memory, a decoder's."""
        slip, first = self.slip, x
        mask = None if "no_self_mask" in slip else mask
        sublayers: dict[str, Code] = {
            "self": lambda x: self.multi_head(x, x, mask, f"{at}self_attention."),
            "cross": lambda x: self.multi_head(
                x,
                x if "reads_itself" in slip else memory[0],
                None if "no_cross_mask" in slip else memory[1],
                f"{at}{slip.get('reader', 'cross')}_attention.",
            ),
            "feed_forward": lambda x: self.feed_forward(x, f"{at}feed_forward."),
        }
        for name in slip.get("order", sublayers):
            if name != "cross" or memory is not None:
                x = first if "not_chained" in slip else x
                x = self.residual(x, sublayers[name], f"{at}around_{name}.")
        return x

    def encoder_layer(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.layer(x, mask)

    def decoder_layer(self, x: Tensor, memory: Any, mask: Tensor) -> Tensor:
        return self.layer(x, mask, memory)

    def stack(self, side: str, ids: Tensor, mask: Any, memory: Any = None) -> Tensor:
        x = self.look_up(ids, "embeddings.")
        table = functions.positions(ids.shape[1], x.shape[-1], **self.slip)
        self.states[side] = x = first = self.slip.get(f"{side}_marks", torch.add)(x, table)
        layers = {name.split(".")[1] for name in self.weights if name.startswith(side)}
        for n in range(len(layers)):
            x = self.layer(first if "not_stacked" in self.slip else x, mask, memory, f"{side}.{n}.")
        return x

    def model(self, source: Tensor, target: Tensor) -> Tensor:
        """The logits, with zeros at the target's padding, where right models may differ."""
        real = None if "no_padding_mask" in self.slip else padding_mask(source)
        earlier = self.slip.get("earlier", causal_mask)(target.shape[1])
        memory = self.stack("encoder", source, real), real
        logits = self.logits(self.stack("decoder", target, earlier, memory), "embeddings.")
        return logits.masked_fill((target == PAD)[..., None], 0)


MULTI_HEAD: Mistakes = {
    "The heads are both split and joined by reshape alone. Two axes must change places too.": {
        **next(iter(functions.SPLIT.values())),
        **next(iter(functions.JOIN.values())),
    },
    **functions.SPLIT,
    **functions.JOIN,
    "The joined heads never go through w_o.": {"no_mixing": True},
    "The keys and values are made from x. They come from the context.": {"from_x": "kv"},
    "The keys are made from x. They come from the context.": {"from_x": "k"},
    "The values are made from x. They come from the context.": {"from_x": "v"},
    "The mask is not passed on to the attention.": {"no_mask": True},
    "The scores are divided by sqrt(d_model), not by the root of one head's width.": {
        "wide_scale": True
    },
    "The values are made with w_k. They have their own matrix.": {"matrices": "qkk"},
    "The keys are made with w_q. They have their own matrix.": {"matrices": "qqv"},
    "w_k and w_v are swapped.": {"matrices": "qvk"},
    "w_q and w_k are swapped.": {"matrices": "kqv"},
    **{
        f"It has the wrong number of heads: {n}. No weight's shape shows that number, so only "
        "the outputs can give it away.": {"n_heads": n}
        for n in (1, 2, 3, 4, 6, 8, 16, 32)
    },
}
FEED_FORWARD: Mistakes = {
    "There is no ReLU between the two layers, so together they are one linear map.": {
        "bend": lambda x: x
    },
    "It bends with GELU. The paper uses ReLU.": {"bend": F.gelu},
    "There is a ReLU after the second layer, whose output must be free to be negative.": {
        "after": lambda y, x: y.relu()
    },
    "The block adds its own input. That is the residual wrapper's job.": {"after": torch.add},
}
RESIDUAL: Mistakes = {
    "The norm comes before the sub-layer (pre-norm). The paper's comes last, after the sum.": {
        "wrap": lambda x, f, norm: x + f(norm(x))
    },
    "The input is not added to the sub-layer's output: there is no path around it.": {
        "wrap": lambda x, f, norm: norm(f(x))
    },
    "Only the sub-layer's output goes through the norm. The whole sum must.": {
        "wrap": lambda x, f, norm: x + norm(f(x))
    },
    "Only the input goes through the norm. The whole sum must.": {
        "wrap": lambda x, f, norm: norm(x) + f(x)
    },
    "The norm is never applied.": {"wrap": lambda x, f, norm: x + f(x)},
}
EMBEDDINGS: Mistakes = {
    "The embeddings are not multiplied by sqrt(d_model).": {"power_in": 0},
    "The embeddings are multiplied by d_model, with no square root.": {"power_in": 1},
    "The embeddings are divided by sqrt(d_model), and must be multiplied.": {"power_in": -0.5},
    "The embeddings are multiplied by the root of the vocabulary's size, not of d_model.": {
        "width": 0
    },
    "The logits are scaled by sqrt(d_model) too. Only the way in is.": {"power_out": 0.5},
    "The logits are divided by sqrt(d_model). The way out has no scale.": {"power_out": -0.5},
    "It returns probabilities. Logits come before any softmax.": {"last": torch.softmax},
    "It returns log-probabilities. Logits come before any softmax.": {"last": torch.log_softmax},
}
LAYER: Mistakes = {
    "Self-attention is not given its mask.": {"no_self_mask": True},
    "Cross-attention is not given the source's mask, so it reads padding.": {"no_cross_mask": True},
    "Cross-attention uses the weights of self_attention. It has its own.": {"reader": "self"},
    "Cross-attention takes its keys and values from x, and never reads the memory.": {
        "reads_itself": True,
        "no_cross_mask": True,
    },
    "Every sub-layer is wrapped by around_self. Each has a wrapper of its own.": {"one_norm": True},
    "Each sub-layer gets the layer's input, and must get the output of the one before.": {
        "not_chained": True
    },
    "The feed-forward block is never used.": {"order": ["self", "cross"]},
    "Cross-attention is never used.": {"order": ["self", "feed_forward"]},
    "Cross-attention runs before self-attention.": {"order": ["cross", "self", "feed_forward"]},
    "The feed-forward block runs first. It comes last.": {
        "order": ["feed_forward", "self", "cross"]
    },
}
MODEL: Mistakes = {
    "The decoder has no causal mask, so each position sees the future.": {
        "earlier": lambda length: None
    },
    "The source's padding is not hidden.": {"no_padding_mask": True},
    "No positions are added to the source.": {"encoder_marks": lambda x, table: x},
    "No positions are added to the target.": {"decoder_marks": lambda x, table: x},
    "No positions are added, on either side.": {
        f"{side}_marks": lambda x, table: x for side in ("encoder", "decoder")
    },
    "Each layer gets the embeddings, and must get the output of the layer before.": {
        "not_stacked": True
    },
}
CACHE: Mistakes = {
    "Every token is given position 0. Its position is the number of tokens before it.": {
        "decoder_marks": lambda x, table: x + table[0]
    },
    "Positions are counted from 1. The first is 0.": {
        "decoder_marks": lambda x, table: x + functions.positions(len(table), x.shape[-1], 1)
    },
    "No position is added to the new token.": {"decoder_marks": lambda x, table: x},
    "The new token sees only itself: the earlier keys and values are not kept.": {
        "earlier": lambda length: torch.eye(length, dtype=torch.bool)
    },
    "Cross-attention is not given the source's mask, so it reads padding.": {"no_cross_mask": True},
}
