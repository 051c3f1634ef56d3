"""Results as aligned plain text, for a terminal or a .txt report."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import printable
from pcatool.methods import choosing
from pcatool.methods.fit import Fit
from pcatool.reading.options import DELIMITERS

BAR_CHARACTERS = "▏▎▍▌▋▊▉█"
_BAR_WIDTH = 28
_SHARES = (0.8, 0.9, 0.95, 0.99)
_NAME_WIDTH = 40
_LISTED_FEATURES = 10


def _bar(share: float) -> str:
    whole, part = divmod(round(share * _BAR_WIDTH * 8), 8)
    return BAR_CHARACTERS[-1] * whole + (BAR_CHARACTERS[part - 1] if part else "")


def shortened(name: str, width: int = _NAME_WIDTH) -> str:
    name = printable(" ".join(name.split()))
    return name if len(name) <= width else name[: width - 1] + "…"


def display_width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """`sides` has < or > for each column."""
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - display_width(cell))
        return cell + gap if side == "<" else gap + cell

    return "".join("  ".join(map(padded, row, widths, sides)).rstrip() + "\n" for row in rows)


def variance_rows(fit: Fit, most: int | None = None) -> list[list[str]]:
    columns = zip(fit.names[:most], fit.variances, fit.ratios, fit.cumulative, strict=False)
    rows = [[name, f"{v:.6g}", f"{r:.2%}", f"{c:.2%}"] for name, v, r, c in columns]
    return [["component", "variance", "ratio", "cumulative"], *rows]


def suggestions(fit: Fit) -> dict[str, str]:
    """The k that each rule gives, where it can be told from the variances that were found."""
    if fit.spectrum is None:
        return {}
    ratios, limit = fit.spectrum / fit.total_variance, fit.prepared.rank_limit
    found = len(ratios)

    def text(count: int, is_known: bool) -> str:
        return str(min(max(count, 1), found)) if is_known or fit.is_whole_spectrum else f"{count}+"

    counts = {
        f"{share:.0%} of the variance": choosing.for_share(ratios, share) for share in _SHARES
    }
    rules = {
        "kaiser": choosing.kaiser(ratios, limit),
        "broken-stick": choosing.broken_stick(ratios, limit),
    }
    return {name: text(k, k <= found) for name, k in counts.items()} | {
        name: text(k, k < found) for name, k in rules.items()
    }


def variance_view(fit: Fit, most: int | None = None) -> str:
    bars = ["", *map(_bar, fit.ratios[:most] / fit.ratios.max())]
    rows = [[*row, bar] for row, bar in zip(variance_rows(fit, most), bars, strict=True)]
    text = _aligned(rows, "<>>><")
    if hidden := len(fit.names) - len(rows) + 1:
        text += f"… and {hidden:,} more; a pipe or -o gets them all\n"
    if rules := suggestions(fit):
        text += "\n" + _aligned([["rule", "k"], *rules.items()], "<>")
    return text + ("\n" + factor_view(fit) if fit.method == "factor" else "")


def strongest(values: Array, count: int) -> list[int]:
    return list(np.argsort(-abs(values), kind="stable")[:count].tolist())


def loadings_view(fit: Fit, form: str, components: int) -> str:
    assert fit.model
    values, names = fit.model.loadings(form), fit.model.heading.features
    sections = []
    for index, component in enumerate(fit.names[:components]):
        column, directions = values[:, index], fit.model.basis[:, index]
        rows = [
            [
                "  + " if directions[i] > 0 else "  - ",
                shortened(names[i]),
                f"{column[i]:.4g}{'%' if form == 'contribution' else ''}",
                _bar(abs(column[i]) / abs(column).max()),
            ]
            for i in strongest(column, _LISTED_FEATURES)
            if column[i]
        ]
        title = f"{component} ({fit.ratios[index]:.1%} of the variance), by {form}\n"
        sections.append(title + (_aligned(rows, "<<><") if rows else "  null\n"))
    if len(sections) < len(fit.names):
        sections.append(
            f"… and {len(fit.names) - len(sections):,} more; a pipe or -o gets them all\n"
        )
    return "\n".join(sections)


def factor_rows(fit: Fit) -> list[list[str]]:
    assert fit.model
    shares = (fit.details[key].values() for key in ("communalities", "uniquenesses"))
    lines = zip(fit.model.heading.features, fit.model.basis, *shares, strict=True)
    rows = [[shortened(n), *(f"{x:.3f}" for x in (*row, *rest))] for n, row, *rest in lines]
    return [["feature", *fit.names, "communality", "uniqueness"], *rows]


def factor_tests(fit: Fit) -> str:
    details = fit.details
    test = (
        f"chi-square {details['chi_square']:.2f} on {details['dof']} degrees of freedom, "
        f"p = {details['p_value']:.3g} (a small p says that more factors are needed)"
        if details["dof"]
        else "no degrees of freedom are left to test the fit"
    )
    return f"{test}\nKMO {details['kmo']:.2f} (from 0 to 1; factors need 0.5 or more)\n"


def factor_view(fit: Fit) -> str:
    numbers = ">" * (len(fit.names) + 2)
    text = _aligned(factor_rows(fit), "<" + numbers)
    if fit.details["rotation"] == "promax":
        between = zip(fit.names, fit.details["factor_correlations"], strict=True)
        rows = [[name, *(f"{x:.3f}" for x in row)] for name, row in between]
        text += "\n" + _aligned([["correlation", *fit.names], *rows], "<" + numbers)
    return f"{text}\n{factor_tests(fit)}"


def layout_rows(layout: dict[str, Any]) -> list[list[str]]:
    delimiters = {character: name for name, character in DELIMITERS.items()}

    def shown(key: str, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, list):
            ends = [*value[:4], "…", value[-1]] if len(value) > 6 else value
            return ", ".join(map(str, ends)) or "none"
        return printable(str(delimiters.get(value, value) if key == "delimiter" else value))

    return [[k.replace("_", " "), shown(k, v)] for k, v in layout.items() if v is not None]


def inspection_view(record: dict[str, Any], most: int | None = None) -> str:
    facts = {key: value for key, value in record.items() if key not in ("columns", "problem")}
    rows = [
        [
            str(c["position"]),
            shortened(c["name"]),
            c["role"],
            "" if c["missing"] is None else f"{c['missing']:,}",
        ]
        for c in record["columns"][:most]
    ]
    text = _aligned([["#", "column", "role", "missing"], *rows], "><<>")
    if hidden := len(record["columns"]) - len(rows):
        text += f"… and {hidden:,} more; a pipe or --json gets them all\n"
    return _aligned(layout_rows(facts), "<<") + "\n" + text
