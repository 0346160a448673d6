"""The position schemes by name."""

from transformer.model.positions import LearnedPositions, Positions, SinusoidalPositions
from transformer.variants.alibi import AlibiPositions
from transformer.variants.buckets import BucketPositions
from transformer.variants.rope import RotaryPositions
from transformer.variants.transformer_xl import XLPositions

POSITIONS: dict[str, type[Positions]] = {
    "sinusoidal": SinusoidalPositions,
    "learned": LearnedPositions,
    "none": Positions,
    "transformer_xl": XLPositions,
    "rope": RotaryPositions,
    "alibi": AlibiPositions,
    "t5": BucketPositions,
}
