"""Hold a reader's code against the right answer, and look for mistakes that explain a difference.

The right answer is a function whose keywords can put mistakes in. A mistake is named only if it
reproduces the reader's output on every case.
"""

import math
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from transformer.workbook.diagnosis import Failure, Unwritten

Code = Callable[..., Any]
Case = dict[str, Any]  # the arguments of one call, in order
Mistakes = dict[str, dict[str, Any]]  # what to tell the reader, and the keywords that put it in

SHOWN = 32  # the most numbers that are printed of one tensor
WRONG = "The result is not what it should be, and none of the usual mistakes explains it."
NOT_FINITE = "The result holds NaN (not a number) or infinity."
SEVERAL = "Several mistakes would give these same outputs. Look for each of them:"
ERRORS = {  # words in an error, and what they usually mean here
    "Module.__init__": "Begin __init__ with super().__init__().",
    "view size is not compatible": "view cannot follow a transpose; reshape can.",
    "graph a second time": "Each update needs a loss of its own, from a new pass of the model.",
    "torch.return_types.max": "x.max(dim=...) gives a pair, the values and their places. See amax.",
    "Boolean value of Tensor": "A bare `if` cannot test many numbers. Is `is not None` meant?",
    "'Tensor' object is not callable": "Was a sub-layer's result passed, not the sub-layer?",
    "sqrt(): argument 'input'": "torch.sqrt is for tensors, and math.sqrt for single numbers.",
    "only one element tensors": "Python's math takes single numbers. Use a tensor's own methods.",
    "tuple of ints,but got float": "A size is a whole number: // gives one, and / never does.",
    "values to unpack (expected 2": "Is one result taken for two? Here attention gives no weights.",
    "has no attribute 'states'": "Here memory is a plain pair: the states and the mask.",
    "to a negative power": "Is a step counted from 0? The first is step 1.",
}


@contextmanager
def guarded(case: Case | None = None) -> Iterator[None]:
    """Turn whatever the reader's code raises into a sentence."""
    try:
        yield
    except Failure:
        raise
    except (Exception, SystemExit) as error:
        frames = [
            (frame.f_code.co_qualname, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if not str(frame.f_globals.get("__name__")).startswith(
                ("torch.", "transformer.", "contextlib")
            )
        ]
        name, line = frames[-1] if frames else ("It", 0)
        # PyTorch raises the same error for a type that an operation is not "implemented for".
        if isinstance(error, NotImplementedError) and "implemented for" not in str(error):
            raise Unwritten(f"{name} is not written yet.") from None
        place = f" (in {name}, line {line})" if frames else ""
        words = " ".join(str(error).split())[:300]
        hints = [hint for sign, hint in ERRORS.items() if sign in words]
        problem = f"It raised {type(error).__name__}{place}: {words}"
        raise Failure(problem, *hints, example=given(case or {})) from None


def call(yours: Code, case: Case) -> Any:
    """Run the reader's code on copies of the arguments, which it must leave as they are."""
    copies = [x.clone() if isinstance(x, Tensor) else x for x in case.values()]
    with guarded(case):
        found = yours(*copies)
    for (name, before), after in zip(case.items(), copies, strict=True):
        if isinstance(before, Tensor) and not torch.equal(before, after):
            raise Failure(
                f"It changed its input {name}, which its caller still needs. Operators such as "
                "-= and /=, and methods that end in _, work in place: make a new tensor instead.",
                example=given(case),
            )
    return found


def compare(
    yours: Code,
    right: Code,
    cases: Iterable[Case],
    mistakes: Mistakes,
    tolerance: float = 1e-4,
    together: int = 2,
) -> list[str]:
    """Fail at the first case that differs, naming up to `together` mistakes. Returns any notes."""
    cases, notes = list(cases), []
    for case in cases:
        found, wanted = call(yours, case), right(*case.values())
        if problem := difference(found, wanted, tolerance):
            outputs = [(case, found)]
            for other in cases:
                with suppress(Failure):
                    outputs += [] if other is case else [(other, call(yours, other))]
            named = explain(outputs, right, mistakes, tolerance, together)
            problems = [problem] * (not named or problem != WRONG) + named
            raise Failure(*problems, example=f"{given(case)}\n{outcome(found, wanted)}".strip())
        if isinstance(wanted, Tensor) and found.dtype == torch.float64 != wanted.dtype:
            notes = ["It returns float64. The model's weights are float32, so end with .float()."]
    return notes


def explain(
    outputs: list[tuple[Case, Any]], right: Code, mistakes: Mistakes, tolerance: float, most: int
) -> list[str]:
    """The fewest mistakes under which the right answer gives all these outputs."""
    for count in range(1, most + 1):
        fits = []
        for names in combinations(mistakes, count):
            slips = {key: value for name in names for key, value in mistakes[name].items()}
            if len(slips) < sum(len(mistakes[name]) for name in names):
                continue  # two ways of spoiling the same line
            with suppress(RuntimeError, ValueError, IndexError, ArithmeticError), torch.no_grad():
                if not any(
                    difference(found, right(*case.values(), **slips), tolerance)
                    for case, found in outputs
                ):
                    fits.append(names)
        if len(fits) > 1:  # to pick one would be a guess
            sure = [name for name in fits[0] if all(name in names for names in fits)]
            rivals = dict.fromkeys(name for names in fits for name in names if name not in sure)
            return [*sure, "\n  - ".join([SEVERAL, *rivals])]
        if fits:
            return list(fits[0])
    return []


def difference(found: Any, wanted: Any, tolerance: float) -> str:
    """How an output departs from the wanted one, or nothing if it does not."""
    if found is None:
        return "It returned None. Is it not written yet, or is its return missing?"
    kind = type(found).__name__
    if isinstance(wanted, tuple):
        if not isinstance(found, tuple | list) or len(found) != len(wanted):
            return f"It must return {len(wanted)} things, with a comma between them."
        parts = (difference(*pair, tolerance) for pair in zip(found, wanted, strict=True))
        return next(filter(None, parts), "")
    if isinstance(wanted, list):
        return WRONG * (found != wanted) if isinstance(found, list) else _not(kind, "a list of ids")
    if isinstance(wanted, Real):
        if not (isinstance(found, Real) or isinstance(found, Tensor) and found.numel() == 1):
            return _not(kind, "one number")
        if not math.isfinite(found):
            return "The result is NaN (not a number) or infinite."
        return WRONG * (not math.isclose(found, wanted, rel_tol=tolerance))
    if not isinstance(found, Tensor):
        return _not(kind, "a tensor")
    if found.shape != wanted.shape:
        return f"The result has shape {tuple(found.shape)}, not {tuple(wanted.shape)}."
    if _holds(found) != _holds(wanted):
        return f"The result holds {_holds(found)}, and must hold {_holds(wanted)}."
    found, wanted = found.detach().double(), wanted.detach().double()
    # One overflow ends as NaN or as infinity, depending on the order of the arithmetic.
    broken = ~found.isfinite()
    if (torch.isclose(found, wanted, tolerance, tolerance) | broken & ~wanted.isfinite()).all():
        return ""
    return NOT_FINITE if broken.any() else WRONG


def compare_gradients(yours: Code, right: Code, case: Case, weights: Sequence[Tensor] = ()) -> None:
    """Right values are not enough for training, which follows the gradient back through them."""
    case = {
        name: x.clone().requires_grad_() if isinstance(x, Tensor) and x.is_floating_point() else x
        for name, x in case.items()
    }
    leaves = [x for x in (*case.values(), *weights) if isinstance(x, Tensor) and x.requires_grad]
    wanted = right(*case.values())
    direction = torch.randn_like(wanted)

    def slopes(output: Tensor) -> Tensor:
        parts = torch.autograd.grad((output * direction).sum(), leaves, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    try:
        found = slopes(call(yours, case))
    except (Failure, RuntimeError):
        found = None
    if difference(found, slopes(wanted), 2e-3):
        raise Failure(
            "The values are right, but their gradient is missing or wrong, so training would fail. "
            "A gradient cannot pass through .item(), .tolist(), .detach(), .numpy() or "
            "torch.tensor(...), nor through a tensor that is changed in place after use.",
            example=given(case),
        )


def given(case: Case) -> str:
    lines = [f"  {name} = {show(x)}" for name, x in case.items()]
    return "\n".join(["The smallest input that shows it:", *lines]) if lines else ""


def outcome(found: Any, wanted: Any) -> str:
    """Both outputs or, if they are large, the few numbers around the widest gap."""
    where = ""
    if isinstance(found, Tensor) and found.shape == getattr(wanted, "shape", None):
        if found.numel() > SHOWN:
            gaps = (found.double() - wanted.double()).abs().nan_to_num(math.inf)
            *row, column = (gaps == gaps.max()).nonzero()[0].tolist()
            start = max(0, min(column, gaps.shape[-1] - 6))
            where = f" at [{', '.join([*map(str, row), f'{start}:{start + 6}'])}]"
            found, wanted = (x[(*row, slice(start, start + 6))] for x in (found, wanted))
    return f"It gave{where}:\n  {show(found)}\nIt should give{where}:\n  {show(wanted)}"


def show(x: Any) -> str:
    if isinstance(x, Tensor):
        return show(x.tolist()) if x.numel() <= SHOWN else f"a tensor of shape {tuple(x.shape)}"
    if isinstance(x, list | tuple):
        inside = ", ".join([*map(show, x[:SHOWN]), *["..."] * (len(x) > SHOWN)])
        return f"[{inside}]" if isinstance(x, list) else f"({inside})"
    return f"{x:.5g}" if isinstance(x, float) else f"{x!r:.200}"


def _not(kind: str, wanted: str) -> str:
    return f"It returned something of type {kind}, not {wanted}."


def _holds(x: Tensor) -> str:
    if x.dtype == torch.bool:
        return "booleans (True and False)"
    return "floating-point numbers" if x.is_floating_point() else "whole numbers"
