"""The arguments and the sets of options that commands have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pcatool.methods.pca.fit import PRINCIPAL_OPTIONS
from pcatool.methods.pca.quantiles import QUANTILES
from pcatool.methods.pca.scores import COMPOSITE, SCORE_FORM
from pcatool.methods.trust.shrinkage import UNSHRINK
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.choosing.filters import ROW_FILTERS
from pcatool.preparing.fitting import PREPARING_OPTIONS
from pcatool.preparing.steps.missing import MISSING
from pcatool.presets import PRESET
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.options import Reading
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.options import Drawing
from pcatool.results.options import KEEP_SCORES, SideFiles, table_options
from pcatool.system.resources import Resources
from pcatool.writing.files import split_extensions
from pcatool.writing.options import Writing


class Argument(NamedTuple):
    """Annotates a command's parameter. The last one takes all the remaining words."""

    metavar: str
    help: str
    repeats: bool = True


InputPaths = Annotated[
    list[str] | None,
    Argument("FILE", "Tables to stack; none, or -, is standard input."),
]
ModelPath = Annotated[str, Argument("MODEL", "A file from --save-model.", repeats=False)]
JSON = Option("--json", "", "Give JSON.", False)

# The headings of --help. An option that is under none of them is the command's own.
SECTIONS = {
    "Reading": Reading.declared(),
    "Columns": ColumnOptions.declared(),
    "Preparing": list(PREPARING_OPTIONS),
    "Fitting": [*PRINCIPAL_OPTIONS, UNSHRINK],
    "Writing": Writing.declared(),
    "More results": [*table_options(), *SideFiles.declared(), KEEP_SCORES],
    "Figures": Drawing.declared(),
    "Resources": Resources.declared(),
}


# What -h shows of the shared options. It also shows the command's own, and those in its examples.
COMMON = {
    *("components", "variance", "scale", "missing", "columns", "label", "exclude", "transpose"),
    *("preset", "output", "report", "plot"),
}


def kinds_needing(*needs: str) -> list[str]:
    return [name for name, kind in KINDS.items() if set(needs) & set(kind.needs)]


# A command's `UNLISTED` has, by option, the values that it refuses and its help leaves out.
FIT_REFUSES = {"missing": ["project"]}
ROW_FIT_REFUSES = {"missing": ["project", "pairwise"], "matrix": ["covariance"]}
EMBEDDING_REFUSES = {**ROW_FIT_REFUSES, "kind": kinds_needing("limits", "model")}


def wants_json(given: OptionValues) -> bool:
    return given[JSON] or split_extensions(given.gather(Writing).output or "")[0] == ".json"


def check_score_form(given: OptionValues) -> None:
    """Refuse options for the form of the scores that do not go together."""
    writing = given.gather(Writing)
    require(
        given[COMPOSITE] or QUANTILES not in given,
        "--quantiles cuts the composite into groups, so it needs --composite",
    )
    require(
        not (given[COMPOSITE] and (writing.vector_column or writing.unit_length)),
        "the composite is no part of a vector of scores, so --composite does not go with "
        "--vector-column or --unit-length",
    )
    require(
        not (SCORE_FORM in given and writing.unit_length),
        f"--unit-length is for scores, so it does not go with --as {given[SCORE_FORM]}",
    )


def without(options: Sequence[Option], *names: str) -> list[Option]:
    return [declared for declared in options if declared.name not in names]


ANY_INPUT = [PRESET, *Reading.declared(), *ColumnOptions.declared(), *Resources.declared()]
# A model has fixed the features and every step.
NEW_ROWS = [*without(ANY_INPUT, "columns"), *ROW_FILTERS, MISSING, *Writing.declared()]
ANY_FIT = [
    *ANY_INPUT,
    *PREPARING_OPTIONS,
    *Writing.declared(),
    *table_options("completed"),
    *SideFiles.declared("report", "plot", "out_dir"),
    *Drawing.declared(),
]
LINEAR_FIT = [
    *ANY_FIT,
    *table_options("basis", "loadings", "reconstruction"),
    *SideFiles.declared("save_model"),
    KEEP_SCORES,
]
PCA_FIT = [*LINEAR_FIT, UNSHRINK, *PRINCIPAL_OPTIONS]
