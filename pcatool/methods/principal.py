"""Principal components as the commands and the API give them."""

from __future__ import annotations

from pcatool.methods.options import Fitting
from pcatool.methods.pca import fit_pca
from pcatool.methods.pca_fit import PcaFit
from pcatool.preparing.recipe import PreparedTable

PRINCIPAL_OPTIONS = (*Fitting.declared(),)


def fit_principal(prepared: PreparedTable, fitting: Fitting) -> PcaFit:
    return fit_pca(prepared, fitting)
