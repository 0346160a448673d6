"""`torch.nn.Transformer`, set up to compute what the package's model does, with its weights."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transformer import PAD, Transformer, sinusoidal_encoding, warmup_rate


class TorchPeer(nn.Module):
    """Only the paper's dropouts, no final norms, no attention biases, one tied matrix."""

    def __init__(self, model: Transformer) -> None:
        super().__init__()
        c = model.config
        self.matrix = nn.Parameter(model.embeddings.output.detach().clone())
        self.table, self.dropout = sinusoidal_encoding(2048, c.d_model), nn.Dropout(c.dropout)
        self.core = nn.Transformer(
            c.d_model, c.n_heads, c.n_layers, c.n_layers, c.d_ff, c.dropout, batch_first=True
        )
        self.core.encoder.norm = self.core.decoder.norm = None
        theirs = [*self.core.encoder.layers, *self.core.decoder.layers]
        for to, layer in zip(theirs, [*model.encoder.layers, *model.decoder.layers], strict=True):
            _copy_layer(to, layer)
        self.optimizer = torch.optim.Adam(
            self.parameters(), betas=(0.9, 0.98), eps=1e-9, fused=True
        )
        self.steps = 0

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        states = self.core(
            self.embed(source),
            self.embed(target),
            tgt_mask=self.core.generate_square_subsequent_mask(target.shape[1]),
            tgt_is_causal=True,
            src_key_padding_mask=source == PAD,
            memory_key_padding_mask=source == PAD,
        )
        return F.linear(states, self.matrix)

    def embed(self, ids: Tensor) -> Tensor:
        x = F.embedding(ids, self.matrix) * self.matrix.shape[1] ** 0.5
        return self.dropout(x + self.table[: ids.shape[1]])

    def update(
        self, source: Tensor, target: Tensor, warmup: int = 4000, bfloat16: bool = False
    ) -> float:
        """One step of the paper's recipe. Returns the loss."""
        self.steps += 1
        self.optimizer.param_groups[0]["lr"] = warmup_rate(self.steps, self.matrix.shape[1], warmup)
        self.optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss = F.cross_entropy(  # the logits get no name, so that they are freed early
                self(source, target[:, :-1]).flatten(0, 1),
                target[:, 1:].flatten(),
                ignore_index=PAD,
                label_smoothing=0.1,
            )
        loss.backward()
        self.optimizer.step()
        return loss.item()


@torch.no_grad()
def _copy_layer(to: Any, layer: Any) -> None:
    attentions = [(to.self_attn, layer.self_attention)]
    norms = [(to.norm1, layer.around_self), (to.norm2, layer.around_feed_forward)]
    if hasattr(layer, "cross_attention"):
        attentions.append((to.multihead_attn, layer.cross_attention))
        norms[1:] = [(to.norm2, layer.around_cross), (to.norm3, layer.around_feed_forward)]
    for theirs, ours in attentions:
        theirs.in_proj_weight.copy_(torch.cat([ours.w_q.weight, ours.w_k.weight, ours.w_v.weight]))
        theirs.out_proj.weight.copy_(ours.w_o.weight)
        theirs.in_proj_bias = theirs.out_proj.bias = None
        theirs.dropout = 0.0
    for theirs, ours in norms:
        theirs.load_state_dict({"weight": ours.norm.gain, "bias": ours.norm.bias})
    to.linear1.load_state_dict(layer.feed_forward.w_1.state_dict())
    to.linear2.load_state_dict(layer.feed_forward.w_2.state_dict())
    to.dropout = nn.Identity()  # the one inside the feed-forward block
