from collections.abc import Container

from pcatool.cli.accepted import ANY_INPUT, ROW_FIT_REFUSES, InputPaths, without
from pcatool.cli.call import Call
from pcatool.data.table import Table
from pcatool.errors import counted
from pcatool.methods.embedding.pcoa import METRIC, distance_table, distances_under
from pcatool.methods.options import Fitting
from pcatool.methods.permanova.geometry import Geometry, InnerProducts, euclidean, holds_distances
from pcatool.methods.permanova.permutation import Grouping, groupings, permanova
from pcatool.options import Option, OptionValues, counting_number, require
from pcatool.preparing.choosing.filters import choose_among_distances
from pcatool.preparing.column_lists import labels_named
from pcatool.preparing.covariance import MATRIX
from pcatool.preparing.fitting import PREPARING_OPTIONS
from pcatool.preparing.steps.missing import MISSING
from pcatool.preparing.steps.regress_out import warn_of_tests
from pcatool.results.summary import table_summary
from pcatool.system.job import Job
from pcatool.writing.options import Writing

BY = Option("--by", "LIST", "The labels to test, one at a time. Default: all.", (), repeats=True)
PERMUTATIONS = Option(
    "--permutations", "N", "How often to shuffle the groups. Default: 999.", 999, counting_number
)
_STEPS = without(PREPARING_OPTIONS, "observations", "weights", "frequencies", "center", "fit_where")
OPTIONS = [
    BY,
    METRIC,
    PERMUTATIONS,
    *ANY_INPUT,
    *_STEPS,
    *Writing.declared(),
    *Fitting.declared("seed"),
]
_NEED_COMPONENTS = ["pairwise", "iterative", "project"]
UNLISTED = {**ROW_FIT_REFUSES, "missing": _NEED_COMPONENTS}
EXAMPLES = """
    pcatool permanova counts.tsv -T --metadata samples.tsv --metric braycurtis --by site
    pcatool permanova distances.tsv --metadata samples.tsv --permutations 9999
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Test whether the groups of each label differ: PERMANOVA.

    It compares the prepared rows, or their distances under --metric, or a table of distances.
    """
    require(
        given[MISSING] not in _NEED_COMPONENTS,
        "permanova fits no components to fill gaps from; give --missing drop-rows or mean",
    )
    call = Call(job, given, files, table="permanova")
    table = call.read(given[BY])
    if are_distances := MATRIX not in given and holds_distances(table):
        table, geometry = _given_distances(table, given)
        found = _groupings(table, given, used=())
    else:
        prepared = call.pipeline.prepare(table)
        table, steps = prepared.table, prepared.recipe.steps
        # The labels are checked before the distances, which may take long.
        found = _groupings(table, given, {name for step in steps for name in step.used_labels()})
        if METRIC in given:
            geometry = InnerProducts.of_distances(distances_under(given[METRIC], prepared))
        else:
            geometry = euclidean(prepared)
    warn_of_tests(given, job)
    count = given[PERMUTATIONS]
    call.delivery.deliver(permanova(geometry, found, count, call.fitting.seed, job))
    job.progress_over()
    kind = "the table's" if are_distances else given[METRIC] or "euclidean"
    read = table_summary(table, len(found[0].groups))
    job.say(f"{read}; {kind} distances, {counted(count, 'permutation')}")


def _groupings(table: Table, given: OptionValues, used: Container[str]) -> list[Grouping]:
    """By the labels of --by, or else by all that no step has `used`."""
    labels = [at for at, name in enumerate(table.columns.labels) if name not in used]
    if BY in given:
        labels = labels_named(table.columns, given[BY], BY.flag)
    return groupings(table, labels, BY in given)


def _given_distances(table: Table, given: OptionValues) -> tuple[Table, Geometry]:
    """The rows that --where keeps, and the distances among them."""
    steps = [o.flag for o in (METRIC, *without(_STEPS, "ddof", "where")) if o in given]
    require(
        not steps,
        "the table is square with zeros on its diagonal, so it holds distances, to be taken as "
        f"they are.\nLeave out {', '.join(steps)}; or, if it is plain data, give --matrix rows.",
    )
    whole = distance_table(table, "If it is plain data, give --matrix rows.")
    table, distances = choose_among_distances(*whole, given)
    return table, InnerProducts.of_distances(distances)
