import numpy as np
from helpers import correlated, lapack, write_table


def test_log_is_numpys(run):
    table = np.exp(correlated(40, 3) / 5)
    found = run("reduce", write_table("t.csv", table), "--log").numbers()
    np.testing.assert_allclose(found, lapack(np.log(table))[1], atol=1e-10)
