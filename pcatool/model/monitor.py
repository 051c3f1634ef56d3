"""What a model keeps to judge rows by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pcatool.data.values import Array


@dataclass(frozen=True, eq=False)
class Monitor:
    """The principal axes before any rotation, and how far the rows lie from them.

    Each sequence is a mean, a deviation and a skewness, which give a limit at any alpha.
    """

    axes: Array  # features x components, of unit length
    variances: Array
    residuals: Sequence[float] = (0.0, 0.0, 0.0)  # of the fitted rows' Q
    following: float = 0.0  # the variance of the first component that was not kept
    # Of rows that the fit did not see. Without them T² is taken as F, and Q as `residuals`.
    unseen_t2: Sequence[float] = ()
    unseen_q: Sequence[float] = ()
    fitted_t2: Sequence[float] = ()  # where the fitted rows show that their T² is not Beta
    expects_moves: bool = False  # of constant features, as new rows of counts have new words

    def fits(self, features: int) -> bool:
        optional = (self.unseen_t2, self.unseen_q, self.fitted_t2)
        is_whole = len(self.residuals) == 3 and set(map(len, optional)) <= {0, 3}
        return self.axes.shape == (features, len(self.variances)) and is_whole
