"""Checks of settings, so that every refusal reads the same way."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def check_choice(name: str, value: object, known: Collection[str]) -> None:
    """Refuse an option that is not among the known ones."""
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"unknown {name} {value!r}; the known ones are {', '.join(known)}")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(name: str, value: object, below: float = math.inf, zero: bool = True) -> None:
    """Refuse anything but a number between 0, which `zero` allows, and `below`."""
    if not isinstance(value, Real) or not 0 <= float(value) < below or (value == 0 and not zero):
        lower = "at least 0" if zero else "above 0"
        upper = f" and below {below:g}" if below < math.inf else ""
        raise ValueError(f"{name} must be a number {lower}{upper}, not {value!r}")
