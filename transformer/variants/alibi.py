"""ALiBi (Press, Smith and Lewis 2021): lower each score in proportion to the distance."""

from torch import Tensor

from transformer.model.positions import Positions


def slopes(n_heads: int) -> list[float]:
    """A geometric series that ends at 1/256: for eight heads 1/2, 1/4, and so on.

    Heads beyond a power of two take the slopes that lie between those, steepest first.
    """
    power = 2 ** (n_heads.bit_length() - 1)
    steps = [r + 1.0 for r in range(power)] + [r + 0.5 for r in range(n_heads - power)]
    return [2 ** (-8 * step / power) for step in steps]


class AlibiPositions(Positions):
    """A fixed slope for each head. In an encoder it cannot tell left from right."""

    def relate(
        self, query: Tensor, key: Tensor, query_at: Tensor, key_at: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        slope = query.new_tensor(slopes(query.shape[1]))[:, None, None]
        return query, key, -slope * (query_at[:, None] - key_at).abs()  # (H, T, S)
