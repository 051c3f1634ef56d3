"""--tolerance trades digits for steps, and keeps the digits that it promises."""

import numpy as np
import pytest
from helpers import lapack

import pcatool

NOISE = np.random.default_rng(0).normal(size=(900, 700))


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3])
def test_variances_in_the_noise_are_within_the_tolerance_and_come_sooner(tolerance):
    exact, rough = (
        pcatool.fit(NOISE, 10, backend="sparse-svd", tolerance=x) for x in (None, tolerance)
    )
    assert rough.variances == pytest.approx(lapack(NOISE)[0][:10], rel=tolerance)
    assert rough.report["iterations"] < exact.report["iterations"]


def test_a_tolerance_is_a_share():
    with pytest.raises(pcatool.PcaError, match="between 0 and 1"):
        pcatool.fit(NOISE, 1, tolerance=2)
