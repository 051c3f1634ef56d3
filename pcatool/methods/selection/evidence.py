"""The number of components with the most evidence under probabilistic PCA (Minka 2000).

Tests: tests/test_estimator.py.
"""

from __future__ import annotations

import math

import numpy as np

from pcatool.data.values import EPSILON, Array


def likeliest_count(variances: Array, features: int, rows: int) -> int:
    """The k that maximises Minka's equation 30, from all the variances that are not null, falling.

    With k components the other p - k variances are all taken as their mean, and the model has k
    variances and p k - k (k + 1) / 2 free angles.
    """
    spectrum = np.pad(variances / variances[0], (0, features - len(variances)))
    rests = np.cumsum(spectrum[::-1])[::-1]
    evidence, fixed = [], 0.0

    def log_sum(gaps: Array) -> float:
        return float(np.log(gaps.clip(EPSILON**2)).sum())

    for count in range(1, min(len(variances), features - 1) + 1):
        kept, left = spectrum[:count], features - count
        last, half = kept[-1], (left + 1) / 2
        # What the newest component adds to the prior, the likelihood and the Hessian's determinant.
        fixed += math.lgamma(half) - half * math.log(math.pi) - math.log(2)
        fixed -= rows / 2 * math.log(last)
        fixed -= (log_sum(last - spectrum[count:]) + log_sum(1 / last - 1 / kept[:-1])) / 2
        noise = max(rests[count] / left, EPSILON)
        parameters = features * count - count * (count + 1) / 2 + count
        evidence.append(
            fixed
            - left / 2 * (rows * math.log(noise) + log_sum(1 / noise - 1 / kept))
            + parameters / 2 * math.log(2 * math.pi / rows)
        )
    return 1 + int(np.argmax(evidence)) if evidence else 1
