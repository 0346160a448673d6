"""Marian from `transformers`, and CTranslate2, each loaded with the package's weights.

Both take source ids and an output length, and give each row's best ids from a beam of 4.
"""

import tempfile
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from transformer import END, PAD, START, Transformer, sinusoidal_encoding
from transformer.common.special import SPECIAL_TOKENS

Decode = Callable[[Tensor, int], list[list[int]]]
BEAM = 4
POSITIONS = 256


@torch.no_grad()
def marian(model: Transformer) -> Decode:
    """`MarianMTModel.generate`, with its cache and its default attention kernel."""
    from transformers import MarianConfig, MarianMTModel

    c = model.config
    sizes = {"layers": c.n_layers, "attention_heads": c.n_heads, "ffn_dim": c.d_ff}
    config = MarianConfig(
        vocab_size=c.vocab_size,
        d_model=c.d_model,
        max_position_embeddings=POSITIONS,
        activation_function="relu",
        scale_embedding=True,
        pad_token_id=PAD,
        decoder_start_token_id=START,
        eos_token_id=END,
        forced_eos_token_id=None,
        **{f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()},
    )
    peer = MarianMTModel(config).eval()
    peer.lm_head.weight.copy_(model.embeddings.output)
    for to, stack in ((peer.model.encoder, model.encoder), (peer.model.decoder, model.decoder)):
        to.embed_tokens.weight.copy_(model.embeddings.output)
        to.embed_positions.weight.copy_(sinusoidal_encoding(POSITIONS, c.d_model))
        for theirs, ours in zip(to.layers, stack.layers, strict=True):
            _fill_marian_layer(theirs, ours)

    def decode(source: Tensor, length: int) -> list[list[int]]:
        found = peer.generate(
            source, attention_mask=source != PAD, num_beams=BEAM, max_new_tokens=length
        )
        return found[:, 1:].tolist()

    return decode


def _fill_marian_layer(to: Any, layer: Any) -> None:
    attentions = [(to.self_attn, layer.self_attention)]
    norms = [
        (to.self_attn_layer_norm, layer.around_self),
        (to.final_layer_norm, layer.around_feed_forward),
    ]
    if hasattr(layer, "cross_attention"):
        attentions.append((to.encoder_attn, layer.cross_attention))
        norms.append((to.encoder_attn_layer_norm, layer.around_cross))
    for theirs, ours in attentions:
        theirs.q_proj, theirs.k_proj = ours.w_q, ours.w_k
        theirs.v_proj, theirs.out_proj = ours.w_v, ours.w_o
    for theirs, ours in norms:
        theirs.load_state_dict({"weight": ours.norm.gain, "bias": ours.norm.bias})
    to.fc1, to.fc2 = layer.feed_forward.w_1, layer.feed_forward.w_2


@torch.no_grad()
def ctranslate2(model: Transformer, threads: int = 1) -> Decode:
    """`Translator.translate_batch` in float32."""
    from ctranslate2 import Translator
    from ctranslate2.specs import TransformerSpec

    c = model.config
    spec = TransformerSpec.from_config(c.n_layers, c.n_heads, pre_norm=False)
    matrix = model.embeddings.output.detach().numpy()
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = matrix
    spec.decoder.projection.weight = matrix
    for to, stack in ((spec.encoder, model.encoder), (spec.decoder, model.decoder)):
        to.position_encodings.encodings = sinusoidal_encoding(POSITIONS, c.d_model).numpy()
        for theirs, ours in zip(to.layer, stack.layers, strict=True):
            _fill_ctranslate2_layer(theirs, ours)
    names = [*SPECIAL_TOKENS, *map(str, range(len(SPECIAL_TOKENS), c.vocab_size))]
    ids = {name: i for i, name in enumerate(names)}
    spec.register_source_vocabulary(names)
    spec.register_target_vocabulary(names)
    spec.config.bos_token = spec.config.decoder_start_token = names[START]
    spec.config.eos_token, spec.config.unk_token = names[END], SPECIAL_TOKENS[-1]
    spec.config.layer_norm_epsilon = c.norm_eps
    spec.validate()
    spec.optimize()
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        peer = Translator(folder, compute_type="float32", intra_threads=threads)

    def decode(source: Tensor, length: int) -> list[list[int]]:
        texts = [[names[i] for i in row if i != PAD] for row in source.tolist()]
        found = peer.translate_batch(texts, beam_size=BEAM, max_decoding_length=length)
        return [[ids[name] for name in result.hypotheses[0]] for result in found]

    return decode


def _fill_ctranslate2_layer(to: Any, layer: Any) -> None:
    ours, block = layer.self_attention, layer.feed_forward
    sublayers = [(to.self_attention, layer.around_self), (to.ffn, layer.around_feed_forward)]
    _join(to.self_attention.linear[0], ours.w_q, ours.w_k, ours.w_v)
    _join(to.self_attention.linear[1], ours.w_o)
    if ours := getattr(layer, "cross_attention", None):
        sublayers.append((to.attention, layer.around_cross))
        _join(to.attention.linear[0], ours.w_q)
        _join(to.attention.linear[1], ours.w_k, ours.w_v)
        _join(to.attention.linear[2], ours.w_o)
    for linear, w in ((to.ffn.linear_0, block.w_1), (to.ffn.linear_1, block.w_2)):
        linear.weight, linear.bias = w.weight.detach().numpy(), w.bias.detach().numpy()
    for theirs, around in sublayers:
        theirs.layer_norm.gamma = around.norm.gain.detach().numpy()
        theirs.layer_norm.beta = around.norm.bias.detach().numpy()


def _join(to: Any, *linears: Any) -> None:
    to.weight = torch.cat([linear.weight for linear in linears]).numpy()
