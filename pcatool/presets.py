"""--preset: a name for some options. Those of the package are in presets.toml."""

from __future__ import annotations

import os
import shlex
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from pcatool.errors import PcaWarning, UsageError, quoted
from pcatool.options import Option, OptionValues, either, require

PRESET = Option(
    "--preset",
    "NAME",
    "A field's usual options: spss, survey, rnaseq, single-cell, genotypes, microbiome, "
    "metabolomics, embeddings, or your own FILE.toml.",
)
BUILT_IN = os.path.join(os.path.dirname(__file__), "presets.toml")
_RULES_FOR_K = ("components", "variance", "choose")
_LOGARITHMS = ("log", "log1p", "vst")
_SCALINGS = ("scale", "scale_by")
# What a typed option takes the place of in a preset, beside itself.
_REPLACES: Mapping[str, Collection[str]] = {
    **dict.fromkeys(_RULES_FOR_K, _RULES_FOR_K),
    **dict.fromkeys(_LOGARITHMS, _LOGARITHMS),
    **dict.fromkeys(_SCALINGS, _SCALINGS),
    "vst": (*_LOGARITHMS, "normalize_rows", "top_by"),
    "normalize_rows": ("vst",),
    "weights": ("frequencies",),
    "frequencies": ("weights",),
    "pivot": ("transpose",),
}
# --vst both normalises and takes a logarithm. Where one half is typed, this gives the other.
_INSTEAD_OF_VST = {"normalize_rows": "median-ratio", "log1p": True}
_GENOTYPES = ("genotypes", "all variants count, and rare or linked ones can make components")
# By a format that only one field uses: its preset, and what is wrong without it.
_SUGGESTED = {
    "plink": _GENOTYPES,
    "vcf": _GENOTYPES,
    "10x": ("single-cell", "the counts are raw, so PC1 is likely to follow the cells' depth"),
}


def with_preset(
    accepted: Collection[Option],
    typed: Mapping[str, Any],
    command: str | None = None,
    every_option: Callable[[], Collection[str]] | None = None,
) -> OptionValues:
    """The options of a call: those that were `typed`, and those of its preset that it accepts.

    `every_option` gives the names that any command has. Only the command line knows them.
    """
    given = OptionValues(accepted, typed, command)
    if given[PRESET] is None:
        return given
    typed = {name: value for name, value in typed.items() if value is not None}
    values = _accepted(_options_in(given[PRESET]), given, every_option)
    replaced = {other for name in typed if typed[name] for other in _REPLACES.get(name, ())}
    if typed.get("matrix") == "covariance":
        replaced.add("missing")  # there are no rows to have gaps
    if values.get("normalize_rows") == "clr" and typed.get("normalize_rows", "clr") != "clr":
        replaced.update(_LOGARITHMS)  # they only gave the log-ratios their pseudocount
    if values.get("vst") and "vst" in replaced and "vst" not in typed:
        values = {**_INSTEAD_OF_VST, **values}
    taken = {name: value for name, value in values.items() if name not in {*typed, *replaced}}
    if "na" in values and "na" in typed:  # each --na is one more mark
        taken["na"] = values["na"]
        typed["na"] = [*values["na"], *given[given.accepted["na"]]]
    given = OptionValues(accepted, taken | typed, command)
    given.preset = taken
    return given


def preset_note(given: OptionValues) -> str:
    """What the preset stands for in this call, as it would be typed."""
    words = [w for name, value in given.preset.items() for w in _spelt(given.accepted[name], value)]
    name = os.path.basename(given[PRESET])
    return f"--preset {name} stands for {shlex.join(words) or 'no option here'}"


def suggestion(file_format: str, given: OptionValues, steps: Iterable[Option]) -> str | None:
    """For a table that is plainly of a preset's kind, if none of the `steps` was asked for."""
    if file_format not in _SUGGESTED or any(declared in given for declared in (PRESET, *steps)):
        return None
    name, reason = _SUGGESTED[file_format]
    return f"{reason}; --preset {name} takes the usual steps"


def _spelt(declared: Option, value: Any) -> list[str]:
    on, _, off = declared.spellings.partition("/")
    flag = on.split()[0]
    if not declared.metavar:
        return [flag] if value else off.split()
    return [word for item in (value if declared.repeats else [value]) for word in (flag, str(item))]


def _options_in(name: str) -> dict[str, Any]:
    """Of a built-in preset, of FILE.toml, or of the table NAME in FILE.toml:NAME."""
    path, _, table = name.rpartition(":")
    if not _is_toml(path):
        path, table = (name, "") if _is_toml(name) else (BUILT_IN, name)
    content = _read(path)
    tables = {key: value for key, value in content.items() if isinstance(value, dict)}
    if path == BUILT_IN or table:
        require(
            table.lower() in tables or table in tables,
            f"there is no preset {quoted(name)}.{_nearest(table, tables)}\n"
            f"--preset is {either([*tables, 'FILE.toml'])}.",
        )
        return tables.get(table, tables.get(table.lower(), {}))
    require(
        not tables or len(content) == 1,
        f"--preset: {path} has more than one set of options.\n"
        f"Keep one, or pick it with --preset {path}:{next(iter(tables), '')}",
    )
    return next(iter(tables.values()), content)


def _is_toml(path: str) -> bool:
    return path.lower().endswith(".toml")


def _read(path: str) -> dict[str, Any]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except OSError as error:
        raise UsageError(f"--preset: cannot read {quoted(path)}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"--preset: {path} is not TOML: {str(error)[:200]}.\n"
            'It has a line for each option, such as scale = true or missing = "mean".'
        ) from None


def _accepted(
    options: Mapping[str, Any],
    given: OptionValues,
    every_option: Callable[[], Collection[str]] | None,
) -> dict[str, Any]:
    """The options of a preset that the call accepts, by their names in Python."""
    values, preset = {}, given[PRESET]
    for key, value in options.items():
        name = "components" if key == "k" else key.replace("-", "_")
        require(name != PRESET.name, f"{preset}: a preset cannot name another")
        if name in given.accepted:
            try:
                values[name] = _as_typed(given.accepted[name], key, value)
            except UsageError as error:
                raise UsageError(f"{preset}: {error}") from None
        elif ".toml" in preset.lower():
            known = every_option() if every_option else given.accepted
            positive = name.removeprefix("no_")
            hint = f" Write {positive} = false." if positive in known else _nearest(name, known)
            require(
                name in known or not (every_option or hint),
                f"{preset}: {quoted(key)} is no option.{hint}\n"
                "Options go by their names in Python, such as min_rows for --min-rows.",
            )
            if not every_option:
                message = f"{preset}: {quoted(key)} is no option here, so it is passed over"
                warnings.warn(message, PcaWarning, stacklevel=2)
    return values


def _as_typed(declared: Option, key: str, value: Any) -> Any:
    """A value of TOML, checked, and in the form that the command line would give it."""
    items = value if isinstance(value, list) else [value]
    if declared.metavar:
        are_plain = not any(isinstance(item, bool | dict | list) for item in items)
        require(are_plain, f"{key} is a value for {declared.flag}")
    else:
        require(isinstance(value, bool), f"{key} is true or false")
    accepted = declared.accept(value)
    if declared.repeats:
        return accepted
    return ",".join(map(str, value)) if isinstance(value, list) else value


def _nearest(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(name.lower(), known, 1, cutoff=0.8)
    return f" Did you mean {near[0]}?" if near else ""
