from pcatool.cli.accepted import ANY_FIT, EMBEDDING_REFUSES, InputPaths, without
from pcatool.cli.call import Call
from pcatool.errors import UsageError
from pcatool.methods.embedding.pcoa import METRIC, distance_table, distances_under, fit_pcoa
from pcatool.methods.options import Fitting
from pcatool.options import OptionValues, require
from pcatool.preparing.choosing.filters import choose_among_distances
from pcatool.preparing.fitting import PREPARING_OPTIONS
from pcatool.system.job import Job

OPTIONS = [
    METRIC,
    *without(ANY_FIT, "matrix", "observations", "weights", "frequencies", "center", "fit_where"),
    *Fitting.declared("components", "orient", "seed"),
]
UNLISTED = EMBEDDING_REFUSES
EXAMPLES = """
    pcatool pcoa distances.csv -k 2 --plot map.png
    pcatool pcoa counts.tsv -T --normalize-rows 1 --metric braycurtis -k 2 -o axes.csv
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Map the rows by their distances: principal coordinates.

    It needs -k, and either a square table of distances or rows of data and --metric.
    """
    count, metric = given.gather(Fitting).components, given[METRIC]
    if count is None:
        raise UsageError("pcoa needs the number of dimensions: give -k N")
    steps = [
        declared.flag
        for declared in without(PREPARING_OPTIONS, "ddof", "where")
        if declared in given
    ]
    require(
        metric or not steps,
        f"distances are taken as they are; a table for {', '.join(steps)} needs --metric, such as "
        "euclidean or braycurtis",
    )
    call = Call(job, given.with_defaults({"matrix": "rows"}), files)
    if metric:
        prepared = call.prepared()
        distances = distances_under(metric, prepared)
    else:
        table, distances = choose_among_distances(*distance_table(call.read()), given)
        prepared = call.pipeline.as_it_is(table)
    fit = fit_pcoa(prepared, distances, count)
    call.finish(fit, fit.scores_table())
