"""The whole model."""

from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F

from tests.model.small import same, small_model
from transformer import END, START, Config, LayerNorm, Transformer, greedy_decode, record_attention
from transformer.model.dropout import Dropout
from transformer.model.registry import POSITIONS

SOURCE, TARGET = torch.tensor([[4, 5, 2]]), torch.tensor([[1, 6, 5, 4]])


@pytest.mark.parametrize(
    "preset, changes, count",
    [
        (Config.base, {}, 63_045_632),
        (Config.base, {"attention_bias": True}, 63_082_496),
        (Config.base, {"tie_embeddings": False}, 63_045_632 + 2 * 37_000 * 512),
        (Config.big, {}, 214_171_648),
    ],
)
def test_the_parameter_count(preset, changes, count):
    with torch.device("meta"):
        model = Transformer(preset(37_000, **changes))
    assert sum(p.numel() for p in model.parameters()) == count
    assert sum(isinstance(module, LayerNorm) for module in model.modules()) == 30


def test_one_matrix_has_three_roles_and_the_first_loss_is_near_chance():
    torch.manual_seed(0)
    model = Transformer(Config(1000, d_model=64, n_layers=2, d_ff=128))
    assert model.embeddings.source is model.embeddings.target is model.embeddings.output
    source, target, wanted = torch.randint(4, 1000, (3, 16, 10))
    assert F.cross_entropy(model(source, target).mT, wanted) < 8.5


def test_untied_matrices_each_have_their_own_role():
    model = small_model(tie_embeddings=False)
    model(torch.tensor([[4, 2]]), torch.tensor([[1, 5]]))[..., 6].sum().backward()
    tables = model.embeddings.source, model.embeddings.target, model.embeddings.output
    used = [table.grad.any(dim=1).nonzero().flatten().tolist() for table in tables]
    assert used == [[2, 4], [1, 5], [6]]


def test_the_scales_can_move_from_the_embeddings_to_the_logits():
    moved = small_model(scale_embeddings=False, scale_logits=True)
    moved.embeddings.source.data *= 8**0.5
    same(moved(SOURCE, TARGET), small_model()(SOURCE, TARGET))


def test_dropout_acts_on_the_embeddings_and_the_sublayers_and_nowhere_else():
    model, calls = small_model(dropout=0.5).train(), []
    dropouts = [module for module in model.modules() if isinstance(module, Dropout)]
    for dropout in dropouts:
        dropout.register_forward_hook(lambda module, *_: calls.append(module.rate))
        dropout.eval()
    same(model(SOURCE, TARGET), small_model()(SOURCE, TARGET))
    assert calls == [0.5] * (2 + 2 * 2 + 2 * 3)


@pytest.mark.parametrize("training", [False, True])
def test_the_future_is_hidden_in_both_modes(training):
    model = small_model(vocab_size=10).train(training)
    first, second = (model(SOURCE, torch.tensor([ids])) for ids in ([1, 5, 6, 7], [1, 5, 9, 9]))
    same(first[:, :2], second[:, :2])
    assert not torch.allclose(first[:, 2], second[:, 2])


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("length", [3, 140])  # by the formula, and by PyTorch's kernel
def test_a_sentence_of_nothing_but_padding_harms_nothing(positions, length):
    model, results = small_model(positions=positions), []
    source, target = torch.tensor([[4] * length, [0] * length]), torch.tensor([[1, 5], [0, 0]])
    for context in (nullcontext(), record_attention(model)):
        with context as maps:
            logits = model(source, target)
        results.append([logits, *torch.autograd.grad(logits[0].sum(), list(model.parameters()))])
    assert all(tensor.isfinite().all() for tensor in results[0])
    same(*results, 0)
    assert not maps["encoder.0.self"][1].any() and not maps["decoder.1.cross"][1].any()


@pytest.mark.parametrize("positions", POSITIONS)
def test_it_runs_in_bfloat16(positions):
    model = small_model(positions=positions).float()
    wanted = model(SOURCE, TARGET)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model(SOURCE, TARGET)
    mixed.sum().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())
    for logits in (mixed, model.bfloat16()(SOURCE, TARGET)):
        same(logits.float(), wanted, 0.2)


@pytest.mark.parametrize("order", ["post", "pre"])
def test_both_norm_orders_learn_to_copy(order):
    torch.manual_seed(0)
    shape = {"d_model": 32, "n_heads": 2, "n_layers": 1, "d_ff": 32, "dropout": 0.0}
    model = Transformer(Config(8, **shape, norm_position=order))
    optimizer = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(200):
        ids = F.pad(torch.randint(4, 8, (32, 3)), (0, 1), value=END)
        optimizer.zero_grad()
        F.cross_entropy(model(ids, F.pad(ids[:, :-1], (1, 0), value=START)).mT, ids).backward()
        optimizer.step()
    [copy] = greedy_decode(model, torch.tensor([[4, 7, 5, END]]))
    assert copy.tokens == [4, 7, 5] and copy.finished


@pytest.mark.parametrize(
    "ids, message",
    [
        (torch.tensor([[4, 7]]), "id 7 is outside the vocabulary of 7"),
        (torch.tensor([[-1, 4]]), "id -1 is outside"),
        (torch.tensor([[4.0]]), "not torch.float32"),
        ([[4, 5]], "not list"),
        (torch.tensor([4, 5]), r"\(batch, length\).*not \(2,\)"),
        (torch.zeros(1, 0, dtype=torch.int64), r"not \(1, 0\)"),
    ],
)
def test_bad_ids_are_refused_on_either_side(ids, message):
    for pair in [(ids, TARGET), (SOURCE, ids)]:
        with pytest.raises(ValueError, match=message):
            small_model()(*pair)


@pytest.mark.parametrize("sources, targets", [(1, 2), (2, 1), (2, 3), (2, 4)])
def test_sources_and_targets_must_pair_up(sources, targets):
    with pytest.raises(ValueError, match=f"{sources} sources but {targets} targets"):
        small_model()(SOURCE.expand(sources, -1), TARGET.expand(targets, -1))
