"""oneDNN's products against PyTorch's usual ones. They run here whether or not they pay."""

from functools import partial
from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

from tests.model.small import same, same_with_gradients, small_model
from transformer import TrainConfig, beam_search, greedy_decode, pad, smoothed_loss, train
from transformer.model import products
from transformer.model.products import add_product, faster_linears, linear

pytestmark = pytest.mark.skipif(not products.HAS_ONEDNN, reason="this PyTorch has no oneDNN")
SOURCE = pad([[3, 4, 5, 2], [6, 2], [5, 5, 2]])


@pytest.fixture(autouse=True)
def onednn():
    """Send every size to oneDNN, and count its calls."""
    operator = torch.ops.mkldnn._linear_pointwise
    with (
        patch.multiple(products, ONEDNN_PAYS=True, WIDE=0, SMALL=0),
        patch.object(operator, "default", wraps=operator.default) as spy,
    ):
        yield spy


@pytest.mark.parametrize("shape", [(24,), (7, 24), (3, 5, 24), (2, 3, 1, 24)])
@pytest.mark.parametrize("layout", ["plain", "strided", "transposed", "expanded"])
@pytest.mark.parametrize("biased", [False, True])
def test_linear_equals_pytorchs(onednn, shape, layout, biased):
    def make(*size):
        return {
            "plain": torch.randn(size),
            "strided": torch.randn(*size, 2)[..., 1],
            "transposed": torch.randn(size[::-1]).permute(*reversed(range(len(size)))),
            "expanded": torch.randn(size[-1]).expand(size),
        }[layout]

    torch.manual_seed(0)
    x, weight, bias = make(*shape), make(10, 24), make(10) if biased else None
    with torch.inference_mode():
        same(linear(x, weight, bias), F.linear(x, weight, bias), 1e-5)
    assert onednn.call_count == 1
    inputs = [tensor.requires_grad_() for tensor in (x, weight, bias) if tensor is not None]
    same_with_gradients(linear(*inputs), F.linear(*inputs), inputs, 1e-5)
    assert onednn.call_count == 4


def test_a_product_is_added_in_place(onednn):
    torch.manual_seed(0)
    total, a, b = torch.randn(5, 7), torch.randn(3, 5).T, torch.randn(3, 7)
    wanted = total + a @ b
    add_product(total, a, b)
    same(total, wanted, 1e-5)
    assert onednn.call_count == 1


@pytest.mark.parametrize("recomputed", [False, True])
def test_training_gives_the_plain_loss_and_gradients(onednn, recomputed):
    model, target = small_model().float(), pad([[1, 3, 4, 2], [1, 2], [1, 6, 2]])
    loss = smoothed_loss(model(SOURCE, target[:, :-1]), target[:, 1:], 0.1)
    gradients = torch.autograd.grad(loss, list(model.parameters()))
    assert not onednn.called
    if recomputed:  # the backward pass then runs the block again, and must find it the same
        block = model.encoder.layers[0].feed_forward
        block.forward = partial(checkpoint, block.forward, use_reentrant=False)
    [step] = train(model, [(SOURCE, target)], TrainConfig(1, clip_norm=None))
    assert onednn.call_count > 20 and step.loss == pytest.approx(loss.item(), abs=1e-5)
    same([p.grad for p in model.parameters()], list(gradients), 1e-4)


def test_what_onednn_cannot_do_is_left_to_pytorch(onednn):
    x, weight = torch.ones(2, 3), torch.ones(4, 3)
    with torch.inference_mode():
        assert linear(x.double(), weight.double()).dtype == torch.float64
        with torch.autocast("cpu"):
            assert linear(x, weight).dtype == torch.bfloat16
        with patch.object(torch.backends, "mkldnn", enabled=False):
            linear(x, weight)
        with FlopCounterMode(display=False) as counter:
            linear(x, weight)
    assert not onednn.called and counter.get_total_flops() == 2 * 2 * 3 * 4


@pytest.mark.parametrize("decode", [greedy_decode, beam_search])
def test_decoding_gives_the_same_outputs(onednn, decode):
    model = small_model(attention_bias=True).float()
    found = decode(model, SOURCE, max_length=6)
    assert onednn.call_count > 20
    with patch.object(products, "ONEDNN_PAYS", False):
        wanted = decode(model, SOURCE, max_length=6)
    assert [h.tokens for h in found] == [h.tokens for h in wanted]
    assert [h.score for h in found] == pytest.approx([h.score for h in wanted], abs=1e-4)


def test_hooks_and_altered_layers_keep_their_say(onednn):
    class Ones(nn.Linear):
        def forward(self, x):
            return torch.ones_like(x)

    hooked, subclassed, patched = layers = nn.Linear(2, 2), Ones(2, 2), nn.Linear(2, 2)
    hooked.register_forward_hook(lambda layer, inputs, output: torch.ones_like(output))
    patched.forward = torch.ones_like
    with torch.inference_mode(), faster_linears(nn.ModuleList(layers)):
        for layer in (hooked, subclassed, patched):
            assert layer(torch.zeros(1, 2)).tolist() == [[1, 1]]
    assert onednn.call_count == 1 and patched.forward is torch.ones_like


def test_a_failed_search_leaves_the_model_as_it_was():
    model = small_model().float()
    with pytest.raises(ValueError, match="max_length"):
        beam_search(model, SOURCE, max_length=0)
    assert not any("forward" in vars(module) for module in model.modules())
