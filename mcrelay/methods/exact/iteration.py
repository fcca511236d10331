"""Solving x = b + Qx by iteration, for a transient chain that is too wide to eliminate.

BiCGSTAB gets the large entries right. It is run again on what is left, until each entry's residual
is down to its own rounding, so that tiny ones come right too.
"""

import numpy as np
from scipy.sparse import csr_array

from mcrelay.methods.exact.preconditioners import Preconditioner
from mcrelay.methods.exact.transitions import Floats

_ROUNDING = 2e-15
_FLOOR = 1e-32
"""A residual this far below the largest entry is left alone."""
_GAIN_A_PASS, _MOST_PASSES, _MOST_STEPS = 1e-8, 12, 500


class StalledError(ArithmeticError):
    """The iteration gets no nearer."""


def _dot(a: Floats, b: Floats) -> float:
    return np.einsum("i,i", a, b)  # BLAS would wake its threads for each one


class Iteration:
    def __init__(self, moves: csr_array, preconditioner: Preconditioner) -> None:
        self._moves, self._preconditioner = moves, preconditioner
        # The usual choice, the first residual, breaks down when that is sparse.
        self._shadow = np.random.default_rng(0).random(moves.shape[0])

    def _step(self, direction: Floats) -> tuple[Floats, Floats]:
        """A change in x, and what it takes from the residual."""
        change = self._preconditioner(direction)
        return change, change - self._moves @ change

    def roughly(self, b: Floats, gain: float = _GAIN_A_PASS) -> Floats:
        """One pass, which leaves this share of the largest entry of `b` in the residual."""
        if not (largest := np.abs(b).max()):
            return np.zeros(len(b))
        with np.errstate(all="ignore"):
            return largest * self._bicgstab(b / largest, gain)

    def _bicgstab(self, b: Floats, wanted: float) -> Floats:
        x, residual, direction = np.zeros(len(b)), b.copy(), b
        overlap = _dot(self._shadow, residual)
        for _ in range(_MOST_STEPS):
            change, effect = self._step(direction)
            length = overlap / _dot(self._shadow, effect)
            x += length * change
            residual -= length * effect
            if not np.abs(residual).max() > wanted:
                break
            change, second_effect = self._step(residual)
            damping = _dot(second_effect, residual) / _dot(second_effect, second_effect)
            x += damping * change
            residual -= damping * second_effect
            if not np.abs(residual).max() > wanted:
                break
            before, overlap = overlap, _dot(self._shadow, residual)
            direction = residual + overlap / before * length / damping * (
                direction - damping * effect
            )
        if not (np.isfinite(x).all() and np.abs(residual).max() < 0.1):
            raise StalledError
        return x

    def _residual(self, b: Floats, x: Floats) -> tuple[Floats, Floats]:
        """With the rounding that each of its entries may hold."""
        sizes = np.abs(b) + np.abs(x) + self._moves @ np.abs(x)
        return b - x + self._moves @ x, _ROUNDING * sizes + _FLOOR * sizes.max()

    def refined(self, b: Floats, x: Floats, allowed: Floats | float = 0.0) -> Floats:
        """Until each residual is within rounding, or within what is `allowed`."""
        for _ in range(_MOST_PASSES):
            residual, rounding = self._residual(b, x)
            bearable = np.maximum(rounding, allowed)
            if (np.abs(residual) <= bearable).all():
                return x
            residual[np.abs(residual) <= bearable / 4] = 0  # such noise would hide smaller entries
            enough = bearable.min() / 4 / np.abs(residual).max()
            x = x + self.roughly(residual, max(_GAIN_A_PASS, enough))
        raise StalledError

    def errors(self, b: Floats, x: Floats) -> Floats:
        """Bounds on those of `x`. As (I - Q)⁻¹ ≥ 0, any y with y - Qy ≥ |residual| is one."""
        residual, rounding = self._residual(b, x)
        doubt = np.abs(residual) + rounding
        bounds = self.refined(2 * doubt, np.zeros(len(b)), allowed=doubt / 2)
        if (bounds - self._moves @ bounds < doubt).any():
            raise StalledError
        return bounds
