"""The centred log-ratio, for compositions: each row's logarithms less their mean."""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.preparing.row_sizes import RowNormalising
from pcatool.preparing.step import Draft
from pcatool.preparing.steps.log import LOG, Log
from pcatool.preparing.steps.log1p import LOG1P


class CentredLogRatio(RowNormalising):
    """It stands after the logarithms, and takes the natural one if none was asked for."""

    name = choice = "clr"
    description = "rows normalised to a mean logarithm of 0"
    makes_dense = is_costly = True

    @classmethod
    def fit(cls, draft: Draft) -> Draft:
        if not (draft.given[LOG] or draft.given[LOG1P]):
            draft = draft.then(Log())
        return draft.then(cls())

    def shifts(self, block: Block) -> Array:
        return np.asarray(block.dense.mean(axis=1))


STEP = CentredLogRatio
