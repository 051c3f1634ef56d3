"""The names that make a column of numbers a label, each with what its values must then be like."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from pcatool.data.values import Array, count_distinct
from pcatool.reading.columns.words import WORDS, words_of

Condition = Callable[[Array], bool]  # on a column's values, with its missing cells left out

LEAST_RUN = 5  # fewer values are evenly spaced, or look like dates, by chance
_MOST_KINDS, _MANY_ROWS = 60, 20
_WRITTEN_INDEX = re.compile(r"unnamed: 0(\.\d)?|__index_level_\d+__|row\.names|#|n[°º]")
# German and Chinese join their words, and so do many programmers.
_JOINED_KEY = re.compile(
    r".+((?<!en)(?<!de)code|fips|nummer|schlue?ssel|kennziffer|编号|序号|代码|编码|号码|单号|证号)"
    r"|.{4,}nr"
)
# Such as userid, but not acid, lipid, humid, solid, rapid, hybrid, oxid or covid.
_JOINED_ID = re.compile(r"(?!.*(?:[aou]|ac|lip|hum|[aoe]l|rap|[abg]r|or|ox|ov|^[bdkm])id$).+id")
# ID1 and ZIP4 are genes.
_GENE = re.compile(r"(id|zip)\d")
_NUMBERED_THING = re.compile(r"(.+?)(?:id|no|nr|num|number)|id(.+)")
_JOINED_KIND = re.compile(r"(?!.*(?:eno|plo)type).+(class|type|group|klasse|gruppe|类别|类型|分类)")
_JOINED_DATE = re.compile(
    r"(year(?!ly)|yr).*|.*(year|yr|jahr|(?<!up)(?<!i)(?<!man)date|datum|年[份度]?|日期)"
)
_PLURAL = re.compile(r".+[^aisuy]s")


def conditions_of(name: str) -> list[Condition]:
    """A column of this name is a label if its values meet any of these. Most names have none."""
    words = words_of(name)
    found = [_as_axis("".join(words))]
    if words and not _is_amount(words):
        found.append(_as_date(words))
    if codes := _as_code(name, words):
        found.append(lambda values: are_whole(values) and any(code(values) for code in codes))
    return list(filter(None, found))


def may_identify(name: str, values: Array) -> bool:
    """By a name such as customer, or by ten digits and more. It takes another sign too."""
    is_long = are_within(abs(values[~np.isnan(values)]), 1e9, np.inf)
    return is_long or "".join(words_of(name)) in WORDS["maybe_thing"]


def _is_amount(words: list[str]) -> bool:
    """Such as visits_per_year, class_size or "No. of sites"."""
    is_number_of = words[0] in WORDS["number"] and words[-1] not in WORDS["key"]
    return len(words) > 1 and (is_number_of or not WORDS["amount"].isdisjoint(words))


def _as_code(name: str, words: list[str]) -> list[Condition]:
    """Conditions on whole numbers."""
    if _WRITTEN_INDEX.fullmatch(name.strip().lower()):
        return [_always]
    if words and words[0] in ("n", "no", "num", "nro", "numero") and words[-1] in WORDS["numbered"]:
        return [_always if words[0] == "numero" else _are_distinct]
    # NO is a gas, and No. a number.
    if not words or name.strip() == "NO" or _is_amount(words):
        return []
    return list(filter(None, (_as_key(name, words), _as_thing(words), _as_kind(words))))


def _as_key(name: str, words: list[str]) -> Condition | None:
    first, last, joined = words[0], words[-1], "".join(words)
    head = words[-2] if last in WORDS["number"] and words[1:] else last
    if {head, joined} & WORDS["key"] or _JOINED_KEY.fullmatch(last):
        return _always
    if first in WORDS["key"] or (len(words) == 3 and words[1] in WORDS["key"]):
        if _GENE.fullmatch(joined):
            return None
        return _are_distinct if _PLURAL.fullmatch(last) else _are_not_flags  # code_smells
    if joined in ("number", "num", "no"):  # also a count, or the answer
        return lambda values: _are_distinct(values) and np.ptp(values) < 3 * len(values)
    if joined in WORDS["number"]:
        return _are_distinct
    # Programmers write userid or USERID. Sulfid and Madrid are words.
    if _JOINED_ID.fullmatch(last) and not name.istitle():
        return lambda values: _are_many_keys(values) or _are_a_numbering(values)
    return _are_many_keys if last in ("no", "nr", "key") else None


def _as_thing(words: list[str]) -> Condition | None:
    joined = "".join(words)
    if match := _NUMBERED_THING.fullmatch(joined):
        things = {match[1] or match[2], *words[-2:-1]}
        if any(things & WORDS[kind] for kind in ("thing", "maybe_thing", "kind", "calendar")):
            return _are_not_flags
    if joined in WORDS["maybe_thing"] and len(joined) > 1:
        return _are_a_numbering
    return _are_not_flags if joined in WORDS["thing"] else None


def _as_kind(words: list[str]) -> Condition | None:
    joined = "".join(words)
    if any(joined in WORDS[meaning] for meaning in ("kind", "sex", "year")):
        return _always
    if joined in WORDS["outcome"]:
        return lambda values: _are_few(values) and values.max() < 10
    if joined in WORDS["calendar"]:
        return lambda values: _are_not_flags(values) and values.max(initial=0) <= 366
    if words[-1] in WORDS["kind"] or _JOINED_KIND.fullmatch(words[-1]):
        return lambda values: _are_few(values) and _are_not_flags(values)
    return None


def _as_date(words: list[str]) -> Condition | None:
    if "".join(words) in WORDS["date"]:
        return _always
    if not WORDS["date"].isdisjoint(words):
        return lambda values: are_within(values, 10_000, np.inf) or are_years(values)
    if any(map(_JOINED_DATE.fullmatch, words)) or not WORDS["year"].isdisjoint(words):
        return are_years
    return None if WORDS["era"].isdisjoint(words) else _are_moments


def is_axis_name(name: str) -> bool:
    """Of wavelengths, wavenumbers or m/z, by the word or by its unit alone."""
    joined = "".join(words_of(name))
    return joined in ("nm", "cm1") or _says_axis(joined)


def _says_axis(joined: str) -> bool:
    return joined.removesuffix("nm").removesuffix("cm1") in WORDS["axis"]


def _as_axis(joined: str) -> Condition | None:
    if _says_axis(joined):
        return lambda values: (len(values) > 2 and are_ordered(values)) or are_a_grid(values)
    return are_a_grid if joined in WORDS["maybe_axis"] else None


def are_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


def are_within(values: Array, lowest: float, highest: float) -> bool:
    return bool(len(values) and lowest <= values.min() and values.max() <= highest)


def are_years(values: Array) -> bool:
    return are_within(values[values > 0], 1500, 2200)


def are_ordered(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _always(values: Array) -> bool:
    return True


def _are_distinct(values: Array) -> bool:
    return count_distinct(values) == len(values) > 0


def _are_many_keys(values: Array) -> bool:
    return len(values) >= _MANY_ROWS and _are_distinct(values) and values.min() >= 0


def _are_few(values: Array) -> bool:
    return 0 < count_distinct(values) <= min(_MOST_KINDS, len(values) / 2)


def _are_not_flags(values: Array) -> bool:
    """Ones and zeros say yes and no, as TRUE and FALSE do."""
    return not (are_within(values, 0, 1) and values.min() < values.max())


def _are_a_numbering(values: Array) -> bool:
    """1 to n with few gaps, or codes that each stand for several rows."""
    if not len(values):
        return False
    points, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    kinds, lowest, highest = len(points), points[0], points[-1]
    if lowest > 100 and len(f"{lowest:.0f}") == len(f"{highest:.0f}"):
        return 4 * kinds < len(values)
    if kinds == len(values) == highest + 1 and lowest == 0:  # an index of pandas
        return kinds >= LEAST_RUN
    # Counts crowd round their mean, or near zero. A numbering is spread evenly.
    is_spread = bool(ranks.var() > 0.75 * (kinds**2 - 1) / 12)
    if lowest == 1 and kinds > 0.7 * highest:
        return is_spread or highest <= 4
    is_even = is_spread and ranks.mean() > 0.4 * (kinds - 1)
    are_groups = kinds >= 2 * LEAST_RUN and lowest >= 0 and np.median(counts) > 3
    # Amounts that come as often fill their range, or else are round.
    has_gaps = kinds < 0.9 * (highest - lowest) and np.mean(points % 5 > 0) > 0.5
    return bool(is_even and are_groups and (lowest == 0 or has_gaps))


def _are_moments(values: Array) -> bool:
    """Years, or seconds or milliseconds since 1970."""
    are_ticks = any(are_within(values, 6e8 * unit, 3e9 * unit) for unit in (1, 1000))
    return are_ticks or are_within(values[values > 0], 1700, 2050)


def are_a_grid(values: Array) -> bool:
    """Points whose steps are even, or change as gently as on a logarithmic scale.

    They may be gone through several times, once for each subject.
    """
    points, counts = np.unique(values, return_counts=True)
    if len(points) < (LEAST_RUN if are_ordered(values) else 2 * LEAST_RUN):
        return False
    steps = np.diff(points)
    ratios = steps / np.median(steps), steps[1:] / steps[:-1]
    are_balanced = np.ptp(counts) <= (counts.min() > 1)
    return are_balanced and any(np.mean(abs(ratio - 1) < 0.2) > 0.9 for ratio in ratios)
