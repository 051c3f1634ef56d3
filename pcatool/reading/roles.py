"""Which columns of numbers are labels. The rules are the same for every format."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pcatool.data.values import Array, count_distinct
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Schema
from pcatool.reading.words import ANNOTATIONS, WORDS, words_of

FIRST_ROWS = 256
# Among thousands of genes or words, some are called "ID" or "year". Labels stand at the edges.
_WIDE, EDGE = 1000, 20
# A short run of 1, 2, 3 comes by chance, so it counts the rows only in the first column.
_COUNTED_IN_FRONT, _COUNTED_ANYWHERE = 5, 10
_MOST_KINDS, _MANY_ROWS = 60, 20
_WRITTEN_INDEX = re.compile(r"unnamed: 0(\.\d)?|__index_level_\d+__|row\.names|#|n[°º]")
# German and Chinese join their words, and so do many programmers.
_JOINED_KEY = re.compile(
    r".+((?<!en)(?<!de)code|fips|nummer|schlue?ssel|kennziffer|编号|序号|代码|编码|号码|单号|证号)"
    r"|.{4,}nr"
)
_JOINED_ID = re.compile(r"(?!.*(?:[aou]|ac|lip|hum|[aoe]l|rap|[abg]r|or|ox|ov|^[bdkm])id$).+id")
_GENE = re.compile(r"(id|zip)\d")
_NUMBERED_THING = re.compile(r"(.+?)(?:id|no|nr|num|number)|id(.+)")
_JOINED_KIND = re.compile(r"(?!.*(?:eno|plo)type).+(class|type|group|klasse|gruppe|类别|类型|分类)")
_JOINED_DATE = re.compile(
    r"(year(?!ly)|yr).*|.*(year|yr|jahr|(?<!up)(?<!i)(?<!man)date|datum|年[份度]?|日期)"
)
_PLURAL = re.compile(r".+[^aisuy]s")


def with_label_rules(schema: Schema) -> Schema:
    """`schema`, in which the numbers that identify, classify or date the rows are labels."""
    if schema.first_rows is None:
        return schema
    rows, width = schema.first_rows[:FIRST_ROWS], len(schema.names)
    near = range(width) if width <= _WIDE else [*range(EDGE), *range(width - EDGE, width)]
    numeric = [
        column
        for column in near
        if schema.roles[column] == FEATURE
        and not any(column in items for items in schema.groups.values())
    ]
    columns = {column: rows[~np.isnan(rows[:, column]), column] for column in numeric}
    found: set[int] = set()
    if schema.named:
        found = _row_names(schema, columns) | _annotations(schema.names, near)
        found |= {i for i in numeric if is_named_as_label(schema.names[i], columns[i])}
    front = int(np.argmax(schema.roles != EMPTY))
    counters = {i for i in numeric if _counts_rows(rows[:, i], i == front)}
    if front in counters:
        # Beside the row numbers, another run is more likely a quantity: ages, or 0, 1, 2 children.
        counters = {i for i in counters if i == front or _are_years(columns[i])}
    if len(found.union(counters).intersection(numeric)) < np.count_nonzero(schema.roles == FEATURE):
        found |= counters
    labels = sorted(found.intersection(numeric))
    roles = schema.roles.copy()
    roles[labels] = LABEL
    return schema._replace(roles=roles, numeric_labels=labels)


def _row_names(schema: Schema, columns: dict[int, Array]) -> set[int]:
    """R leaves the first name empty, and pandas one for each level of its index."""
    found: list[int] = []
    for column, name in enumerate(schema.names):
        if schema.roles[column] == EMPTY:
            continue
        is_level = name == f"x{column + 1}" and column in schema.unnamed
        if name.strip() and not (is_level and _are_whole(columns.get(column, np.empty(0)))):
            break
        found.append(column)
    return set(found)


def _annotations(names: Sequence[str], near: Sequence[int]) -> set[int]:
    plain = {column: re.sub(r"[\W_]", "", names[column]).lower() for column in near}
    known = {word for name in plain.values() for word in ANNOTATIONS.get(name, "").split()}
    return {column for column, name in plain.items() if name in known}


def is_named_as_label(name: str, values: Array) -> bool:
    words = words_of(name)
    if _dates(words, values) or _is_axis("".join(words), values):
        return True
    if not _are_whole(values):
        return False
    if _WRITTEN_INDEX.fullmatch(name.strip().lower()):
        return True
    if words and words[0] in ("n", "no", "num", "nro", "numero") and words[-1] in WORDS["numbered"]:
        return words[0] == "numero" or _are_distinct(values)
    # NO is a gas, and No. a number.
    if not words or name.strip() == "NO" or _is_amount(words):
        return False
    return _is_key(name, words, values) or _is_thing(words, values) or _is_kind(words, values)


def _is_amount(words: list[str]) -> bool:
    """Such as visits_per_year, class_size or "No. of sites"."""
    is_number_of = words[0] in WORDS["number"] and words[-1] not in WORDS["key"]
    return len(words) > 1 and (is_number_of or not WORDS["amount"].isdisjoint(words))


def _is_key(name: str, words: list[str], values: Array) -> bool:
    first, last, joined = words[0], words[-1], "".join(words)
    head = words[-2] if last in WORDS["number"] and words[1:] else last
    if {head, joined} & WORDS["key"] or _JOINED_KEY.fullmatch(last):
        return True
    if first in WORDS["key"] or (len(words) == 3 and words[1] in WORDS["key"]):
        is_count = _PLURAL.fullmatch(last) and not _are_distinct(values)  # code_smells
        return not (is_count or _GENE.fullmatch(joined) or _are_flags(values))
    if joined in ("number", "num", "no"):  # also a count, or the answer
        return _are_distinct(values) and np.ptp(values) < 3 * len(values)
    if joined in WORDS["number"]:
        return _are_distinct(values)
    are_many_keys = len(values) >= _MANY_ROWS and _are_distinct(values) and values.min() >= 0
    # Programmers write userid or USERID. Sulfid and Madrid are words.
    if _JOINED_ID.fullmatch(last) and not name.istitle():
        return are_many_keys or _are_a_numbering(values)
    return last in ("no", "nr", "key") and are_many_keys


def _is_thing(words: list[str], values: Array) -> bool:
    joined = "".join(words)
    if _are_flags(values):
        return False
    if match := _NUMBERED_THING.fullmatch(joined):
        things = {match[1] or match[2], *words[-2:-1]}
        if any(things & WORDS[kind] for kind in ("thing", "maybe_thing", "kind", "calendar")):
            return True
    if joined in WORDS["maybe_thing"]:
        return len(joined) > 1 and _are_a_numbering(values)
    return joined in WORDS["thing"]


def _is_kind(words: list[str], values: Array) -> bool:
    joined = "".join(words)
    if joined in WORDS["kind"] or joined in WORDS["sex"]:
        return True
    are_few = 0 < count_distinct(values) <= min(_MOST_KINDS, len(values) / 2)
    if joined in WORDS["outcome"]:
        return are_few and values.max() < 10
    is_kind = words[-1] in WORDS["kind"] or _JOINED_KIND.fullmatch(words[-1]) is not None
    return is_kind and are_few and not _are_flags(values)


def _dates(words: list[str], values: Array) -> bool:
    joined = "".join(words)
    if joined in WORDS["date"] or (_are_whole(values) and joined in WORDS["year"]):
        return True
    if not len(values) or (words and _is_amount(words)):
        return False
    if _are_whole(values) and joined in WORDS["calendar"]:
        return not _are_flags(values) and (values.max() <= 366 or _are_days(values))
    if _are_days(values) or (not WORDS["date"].isdisjoint(words) and values.min() > 10_000):
        return True
    if any(map(_JOINED_DATE.fullmatch, words)) or not WORDS["year"].isdisjoint(words):
        return _are_years(values)
    # Seconds or milliseconds since 1970.
    are_moments = any(((values > 6e8 * unit) & (values < 3e9 * unit)).all() for unit in (1, 1000))
    return not WORDS["era"].isdisjoint(words) and (are_moments or _are_years(values, 1700, 2050))


def _is_axis(joined: str, values: Array) -> bool:
    is_sure = joined.removesuffix("nm").removesuffix("cm1") in WORDS["axis"]
    if len(values) < 3 or not (is_sure or joined in WORDS["maybe_axis"]):
        return False
    steps = np.diff(np.sort(values))
    are_even = steps.min() > 0 and np.mean(abs(steps / np.median(steps) - 1) < 0.2) > 0.9
    are_ordered = abs(np.sign(np.diff(values)).sum()) == len(steps)
    if is_sure:
        return bool(are_even or are_ordered)
    enough = _COUNTED_IN_FRONT if are_ordered else _COUNTED_ANYWHERE
    return bool(are_even and len(values) >= enough)


def _counts_rows(values: Array, is_in_front: bool) -> bool:
    """1, 2, 3, perhaps with a few rows gone. Heights of 58, 59, 60 start at no round number."""
    if len(values) < (_COUNTED_IN_FRONT if is_in_front else _COUNTED_ANYWHERE):
        return False
    steps = np.diff(values)
    if not ((steps > 0).all() and _are_whole(values) and np.mean(steps == 1) >= 0.9):
        return False
    return bool(values[0] % 100 <= 1 or _are_years(values))


def _are_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


def _are_distinct(values: Array) -> bool:
    return count_distinct(values) == len(values) > 0


def _are_flags(values: Array) -> bool:
    """Ones and zeros say yes and no, as TRUE and FALSE do."""
    return set(values.tolist()) == {0, 1}


def _are_a_numbering(values: Array) -> bool:
    """1 to n with few gaps, or long codes of one length that each stand for several rows."""
    if not len(values):
        return False
    kinds, lowest, highest = count_distinct(values), values.min(), values.max()
    are_codes = lowest > 100 and len(f"{lowest:.0f}") == len(f"{highest:.0f}")
    # Counts start at 1 too, but they crowd round their mean, where a numbering is spread evenly.
    is_spread = highest <= 4 or values.var() > 0.8 * (highest**2 - 1) / 12
    is_dense = lowest == 1 and kinds > 0.7 * highest
    return bool((is_dense and is_spread) or (are_codes and 4 * kinds < len(values)))


def _are_years(values: Array, first: int = 1500, last: int = 2200) -> bool:
    known = values[values > 0]
    return bool(len(known) and known.min() >= first and known.max() <= last)


def _are_days(values: Array) -> bool:
    """Such as 20240131."""
    if len(values) < _COUNTED_IN_FRONT or not _are_years(values // 10_000) or values.min() < 1e7:
        return False
    months, days = values // 100 % 100, values % 100
    return _are_whole(values) and bool(((months > 0) & (months <= 12) & (days <= 31)).all())
