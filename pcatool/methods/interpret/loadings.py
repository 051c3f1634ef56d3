"""The tables by which components and factors are read: loadings, structure and communalities.

Tests: tests/methods/interpret/test_explaining.py.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pcatool.data.table import numbered
from pcatool.data.values import Array
from pcatool.methods.base import LinearFit, Section
from pcatool.methods.interpret.adequacy import Correlations
from pcatool.methods.interpret.reliability import SALIENT, reliability_section
from pcatool.model.linear import LinearModel, component_names, shares

# A report shows up to so many features whole, else the strongest; and so many components.
_ALL_FEATURES, _STRONGEST_FEATURES, _COMPONENTS = 100, 30, 12
_INTERVALS = "95% intervals of the loadings"


@dataclass(frozen=True, eq=False, kw_only=True)
class ExplainedFit(LinearFit):
    """A linear fit whose report has these tables. The formulas are in model/linear.py."""

    unrotated: LinearModel | None = None  # where `model` is rotated
    correlations: Correlations | None = None  # of the features, where the fit is of those

    @cached_property
    def features(self) -> Sequence[str]:
        """Their names for people to read."""
        return self.prepared.table.columns.shown_features

    def sections(self) -> Iterator[Section]:
        if self.correlations:
            yield self.correlations.section()
        yield self._brief(self.loadings_title, self.model.loadings(), self.shares())
        if self.loading_intervals:
            yield self.intervals_section(self.loading_intervals)
        if self.model.correlations is not None:
            yield self._brief("Structure", self.model.structure(), {})
            yield self.correlations_section(self.model.correlations, _COMPONENTS)
        yield from self._reliability(None)

    def whole_sections(self) -> Iterator[Section]:
        """For a workbook: every feature and component, and one thing a table."""
        model, columns = self.model, {k: v.tolist() for k, v in self.shares().items()}
        if self.correlations:
            yield self.correlations.section()
            columns["KMO"] = self.correlations.feature_kmo()
        rows = list(zip(self.features, *columns.values(), strict=True))
        yield Section("Communalities", ["feature", *columns], rows)
        if before := self.unrotated:
            yield self._sorted("Loadings before rotation", before, before.loadings())
        yield self._sorted(self.loadings_title, model, model.loadings())
        if self.loading_intervals:
            yield self._whole(_INTERVALS, *self.loading_columns())
        if model.correlations is not None:
            yield self._sorted("Structure", model, model.structure())
            yield self.correlations_section(model.correlations)
        yield self._whole("Score coefficients", model.loadings("coefficient"), self.names)
        written = self.prepared.table.columns.written_features
        yield from self._reliability(dict(zip(written, self.features, strict=True)))

    def _reliability(self, shown: dict[str, str] | None) -> Iterator[Section]:
        if (self.unrotated or not self.model.is_principal) and "reliability" in self.details:
            yield reliability_section(self.details["reliability"], shown)

    def shares(self) -> dict[str, Array]:
        """Each feature's communality: the share of its variance that the kept components hold."""
        model = self.unrotated or self.model
        return {"communality": np.minimum(model.loadings("cos2").sum(axis=1), 1.0)}

    def correlations_section(self, between: Array, most: int | None = None) -> Section:
        names = self.names[:most]
        rows = [[name, *row[:most]] for name, row in zip(names, between.tolist(), strict=False)]
        kind = "Component" if self.model.method == "pca" else "Factor"
        return Section(
            f"{kind} correlations", ["correlation", *names], rows, ("z.3f",), topic="Loadings"
        )

    def intervals_section(self, ends: tuple[Array, Array], most: int = _COMPONENTS) -> Section:
        low, high = (self._brief(_INTERVALS, end, {}) for end in ends)
        rows, spelt = [], f"{{:{style_for(ends[1])}}} to {{:{style_for(ends[1])}}}".format
        for lows, highs in zip(low.rows, high.rows, strict=True):
            rows.append([lows[0], *map(spelt, lows[1 : most + 1], highs[1:])])
        return low._replace(header=low.header[: most + 1], rows=rows)

    @property
    def loadings_title(self) -> str:
        if self.model.correlations is not None:
            return "Rotated loadings (pattern)"
        return "Rotated loadings" if self.unrotated else "Loadings"

    def _whole(self, title: str, values: Array, names: Sequence[str]) -> Section:
        rows = [[name, *row] for name, row in zip(self.features, values.tolist(), strict=True)]
        return Section(title, ["feature", *names], rows, (style_for(values),))

    def _sorted(self, title: str, model: LinearModel, values: Array) -> Section:
        """With the features grouped by component, and small loadings faint."""
        order = by_component(abs(model.standardised(model.loadings())))
        whole = self._whole(title, values, model.names)
        faint = abs(model.standardised(values)) < SALIENT
        return whole._replace(rows=[whole.rows[at] for at in order], faint=faint[order])

    def _brief(self, title: str, values: Array, shares: dict[str, Array]) -> Section:
        """A section with the leading components, and the features that load most on them."""
        shown, names = np.arange(len(values)), self.names[:_COMPONENTS]
        values, remarks = values[:, : len(names)], []
        if len(shown) > _ALL_FEATURES:
            ranks = np.argsort(-abs(self.model.loadings()[:, : len(names)]), axis=0, kind="stable")
            in_turn = dict.fromkeys(ranks[:_STRONGEST_FEATURES].ravel().tolist())
            shown = np.sort(list(in_turn)[:_STRONGEST_FEATURES])
        if len(shown) < len(values) or len(names) < len(self.names):
            remarks.append(
                f"These are {len(shown):,} of {len(values):,} features and {len(names):,} of "
                f"{len(self.names):,} components. --report FILE.xlsx has them all."
            )
        numbers = np.column_stack([values, *shares.values()])[shown].tolist()
        rows = [[self.features[i], *row] for i, row in zip(shown.tolist(), numbers, strict=True)]
        styles = [*[style_for(values)] * len(names), ".3f"]
        return Section(title, ["feature", *names, *shares], rows, styles, remarks, "Loadings")


def by_component(sizes: Array) -> list[int]:
    """The features, under the component on which each loads most, and the strongest first."""
    return list(np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1), ~sizes.any(axis=1))).tolist())


def eigenvalue_section(title: str, values: Array, total: float) -> Section:
    """Of the principal components, before any rotation."""
    numbers = np.column_stack([values, shares(values, total), shares(values.cumsum(), total)])
    names = component_names("PC", len(values))
    rows = [[name, *row] for name, row in zip(names, numbers.tolist(), strict=True)]
    return Section(title, ["component", "variance", "ratio", "cumulative"], rows, (".6g", ".2%"))


def style_for(values: Array) -> str:
    """Three decimals suit correlations, but not every table's own units."""
    return "z.3f" if 0.05 <= abs(values).max() < 1e4 else "z.3g"


def by_name(features: Sequence[str], values: Array) -> dict[str, Any]:
    """The rows of `values` by feature, for a JSON report. A repeated name gets its position."""
    repeated = {name for name, count in numbered(features) if count > 1}
    keys = [f"{name} ({i})" if name in repeated else name for i, name in enumerate(features, 1)]
    return dict(zip(keys, values.tolist(), strict=True))


def oblique_record(model: LinearModel) -> dict[str, Any]:
    """What a report adds where the components correlate."""
    if model.correlations is None:
        return {}
    features = model.recipe.columns_out.written_features
    return {
        "pattern": by_name(features, model.loadings()),
        "structure": by_name(features, model.structure()),
        "factor_correlations": model.correlations.tolist(),
    }
