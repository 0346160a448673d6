"""Check a reader's own attention, and say in words what is wrong with it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

from transformer.workbook.diagnosis import Diagnosis, Failure, undisturbed
from transformer.workbook.mistakes import MASKINGS, Formula, close, explain
from transformer.workbook.patients import Function, MultiHead

LENGTH = 5


def check_attention(
    attention: Callable[..., Any], *, d_model: int | None = None, n_heads: int | None = None
) -> Diagnosis:
    """Run your own attention on small inputs, and say in words how it departs from the paper's.

    The mask that it gets is `None`, or boolean with True for "may attend". A module is checked
    in evaluation mode, on the CPU, and keeps its weights and its mode. One fault can hide
    another, so check again after each repair. Gradients are checked only for NaN.

    Args:
        attention: A function of `(query, key, value, mask)` that returns the output, or the
            output and the weights. Or a multi-head module, batch first, whose `forward` takes
            `(x, mask)`, `(x, context, mask)` or `(query, key, value, mask)`. PyTorch's own
            `nn.MultiheadAttention` is called in its own way. Any other module is given the
            mask as (B, 1, T, S) or, if that fails, as (B, T, S).
        d_model: A multi-head module's width.
        n_heads: A multi-head module's number of heads.

    Returns:
        A diagnosis to print or to assert. It is true if nothing is wrong. Its `problems` are a
        list of sentences, and its `notes` say what could not be checked.
    """
    if isinstance(attention, type) or not callable(attention):
        raise ValueError(f"expected a function or an instance of a module, not {attention!r}")
    module = attention if isinstance(attention, nn.Module) else None
    if module is not None and d_model is not None and n_heads is not None:
        patient: Function = MultiHead(module, d_model, n_heads)
    elif (d_model, n_heads) != (None, None) or (module is not None and list(module.parameters())):
        raise ValueError(
            "give both d_model and n_heads for a multi-head module, and neither for a function; "
            f"got d_model={d_model} and n_heads={n_heads} for a {type(attention).__name__}"
        )
    else:
        patient = Function(attention)

    with undisturbed(attention):
        return Examination(patient).diagnose()


class Examination:
    """The checks, from the plainest input to the most awkward."""

    def __init__(self, patient: Function, strict: bool = True) -> None:
        self.patient, self.notes = patient, list[str]()
        self.strict = strict  # whether NaN for a query that sees no key is a problem, or a note
        self.formula: Formula | None = None  # what it computes, once that is known
        self.sound = False  # whether that is equation 1
        self.weights: Any = None

    def diagnose(self) -> Diagnosis:
        problems: list[str] = []
        try:
            self.find_shapes()
            self.steady_and_orderless()
        except Failure as failure:
            return Diagnosis([str(failure)], self.notes)
        for check in (self.arithmetic, self.lengths, self.masks, self.large_scores):
            try:
                problems.extend(check())
            except Failure as failure:
                problems.append(str(failure))
        return Diagnosis(problems, self.notes)

    def run(self, when: str, inputs: list[Tensor], mask: Tensor | None = None) -> Tensor:
        """The output, by head. Any weights that came with it are left in `self.weights`."""
        query, _, value = inputs
        arguments = [x.clone() for x in self.patient.arguments(*inputs)]
        shapes = [str(tuple(x.shape)) for x in arguments]
        shapes.append("mask=None" if mask is None else f"a boolean mask {tuple(mask.shape)}")
        given = f"{when}, given {', '.join(shapes[:-1])} and {shapes[-1]},"
        try:
            result = self.patient(arguments, None if mask is None else mask.clone())
        except Exception as error:
            raise Failure(f"{given} it raised {type(error).__name__}: {error}") from error
        pair = isinstance(result, tuple | list) and len(result) == 2
        output, self.weights = result if pair else (result, None)
        if not isinstance(output, Tensor):
            raise Failure(f"{given} it returned {type(output).__name__}, not a tensor.")
        blank = query.new_empty(*query.shape[:-1], value.shape[-1])
        if output.shape != (wanted := self.patient.arguments(blank, blank, blank)[0].shape):
            swapped = getattr(self.weights, "shape", None) == wanted
            raise Failure(
                f"{given} its output has shape {tuple(output.shape)}, not {tuple(wanted)}."
                + " Return the output first, then the weights." * swapped
            )
        return self.patient.by_head(output.float())

    def find_shapes(self) -> None:
        """Code written without heads, or without a batch, can still be right."""
        failures = []
        for lead in self.patient.leads:
            self.lead, self.inputs = lead, self.patient.inputs(lead, LENGTH, LENGTH)
            try:
                self.output = self.run("On the plainest input", self.inputs)
            except Failure as failure:
                failures.append(failure)
                continue
            if failures:
                axes = "(batch, length, width)" if self.lead else "(length, width)"
                self.notes.append(f"It was checked on {axes}, since it fails with more axes.")
            return
        raise failures[0]

    def steady_and_orderless(self) -> None:
        """Without these, no formula can be matched to the output."""
        if not self.output.isfinite().all():
            raise Failure("The output has NaN or infinity on ordinary input with no mask.")
        if not all(close(self.run("On a second call", self.inputs), self.output) for _ in range(9)):
            raise Failure(
                "The same input gives different outputs: dropout is left on. F.dropout needs "
                "training=self.training, and an nn.Dropout made inside forward never sees eval()."
            )
        length = LENGTH + (LENGTH in self.lead)  # as many tokens as heads would hide a reshape
        inputs = self.patient.inputs(self.lead, length, length)
        moved = self.run("On reordered tokens", [x.roll(1, dims=-2) for x in inputs])
        if not close(moved, self.run("On the plainest input", inputs).roll(1, dims=-2)):
            raise Failure(
                "Reordering the tokens does more than reorder the output. "
                + (
                    "Most likely the heads are split or joined by reshape alone: reshape to "
                    "(B, T, H, d_k), then transpose(1, 2), and undo both steps afterwards."
                    if isinstance(self.patient, MultiHead)
                    else "Look for a reshape in place of a transpose, or a built-in causal mask."
                )
            )

    def arithmetic(self) -> Iterator[str]:
        if not self.patient.exact:
            self.notes.append(
                "Its parameters are not the paper's four d_model x d_model projections, "
                "so the scale and the softmax were not checked."
            )
            return
        self.formula, problems = explain(self.output, *self.inputs)
        self.sound = not problems
        yield from problems
        self.run("On the plainest input", self.inputs)
        if self.formula and isinstance(self.weights, Tensor):
            if not close(self.weights.float(), self.formula.weights(*self.inputs[:2])):
                yield "The weights that it returns are not those that its output was made with."

    def lengths(self) -> Iterator[str]:
        if not self.patient.crosses:
            self.notes.append("It takes no second sequence, so cross-attention was not checked.")
            return
        for queries, keys in [(4, 9), (9, 4), (1, 9)]:
            query, key, value = inputs = self.patient.inputs(self.lead, queries, keys)
            when = f"With unequal lengths (T = {queries}, S = {keys})"
            output = self.run(when, inputs)
            if self.formula and self.sound:
                if not close(output, self.formula.weights(query, key) @ value):
                    yield f"{when} the output is wrong, though it is right when T = S."
                    return

    def masks(self) -> Iterator[str]:
        # Every query sees some keys and not others, and each sentence has a mask of its own.
        first = torch.tensor([True, True, False, True, False])
        band = torch.stack([first.roll(i) for i in range(LENGTH)])
        mask = torch.stack([band.roll(i, dims=1) for i in range(3)])
        output, mask = self.run_masked("With a mask", self.inputs, mask)
        query, key, value = self.inputs
        if self.formula:
            for masking in MASKINGS:
                weights = self.formula._replace(masking=masking).weights(query, key, mask)
                if close(output, weights @ value):
                    break
            else:
                masking = (
                    "The output is wrong with a mask. Hidden scores must become -inf, or "
                    "about -1e9, before the softmax, and each sentence has its own mask."
                )
            if masking:
                yield masking
                return
            if self.formula.softmax:  # which would explain whatever follows
                return

        padding = (torch.arange(LENGTH) < LENGTH - 1).expand(3, 1, LENGTH)
        other = [x.clone() for x in self.inputs]
        for x in other:
            x[..., -1, :] *= -2
        before, after = (
            self.run_masked("With a padding mask", inputs, padding)[0][..., :-1, :]
            for inputs in (self.inputs, other)
        )
        if not close(before, after):
            yield "A hidden key still changes the output. Here True means 'may attend'."
        elif self.strict:
            yield from self.nothing_to_see()
        else:
            harmless = "The workbook's masks never hide a whole row, so you may leave it."
            self.notes += [f"{remark} {harmless}" for remark in self.nothing_to_see()]

    def nothing_to_see(self) -> Iterator[str]:
        blind = (torch.arange(LENGTH) > 0)[:, None].repeat(3, 1, LENGTH)
        advice = "Fill with -1e9, or leave such a row unmasked and zero its weights afterwards."
        if not self.run_masked("With a hidden row", self.inputs, blind)[0].isfinite().all():
            yield f"A query that may see no key gives NaN, as in a row of padding. {advice}"
            return
        finite = True
        with torch.enable_grad(), suppress(Failure, RuntimeError):  # it may have no gradient
            inputs = [x.clone().requires_grad_() for x in self.inputs]
            output = self.run_masked("With a hidden row", inputs, blind)[0]
            finite = bool(torch.autograd.grad(output.sum(), inputs[0])[0].isfinite().all())
        if not finite:
            yield f"A query that may see no key gives a gradient of NaN. {advice}"

    def run_masked(self, when: str, inputs: list[Tensor], masks: Tensor) -> tuple[Tensor, Tensor]:
        """Run with one of `masks` per sentence. Returns the output, and the mask as it applies."""
        masks = masks[: self.lead[0]] if self.lead else masks[0]
        full = masks[:, None] if len(self.lead) == 2 else masks
        try:
            return self.run(when, inputs, full), full
        except Failure:
            if len(self.lead) == 2:
                with suppress(Failure):  # much code adds the heads' axis to the mask itself
                    return self.run(when, inputs, masks), full
            raise

    def large_scores(self) -> Iterator[str]:
        if not self.run("On large inputs", [x * 30 for x in self.inputs]).isfinite().all():
            yield "Large scores overflow. Use softmax, or subtract each row's maximum before exp."
