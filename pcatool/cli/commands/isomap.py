from pcatool.cli.accepted import ANY_FIT, EMBEDDING_REFUSES, InputPaths, without
from pcatool.cli.call import Call
from pcatool.errors import UsageError
from pcatool.methods.options import Fitting
from pcatool.options import Option, OptionValues, counting_number
from pcatool.system.job import Job

NEIGHBORS = Option(
    "--neighbors", "N", "How many nearest rows each is joined to. Default: 10.", 10, counting_number
)
OPTIONS = [
    NEIGHBORS,
    *without(ANY_FIT, "weights", "frequencies", "fit_where"),
    *Fitting.declared("components", "orient", "seed"),
]
UNLISTED = EMBEDDING_REFUSES
EXAMPLES = """
    pcatool isomap roll.csv -k 2 -o flat.csv --plot flat.png
    pcatool reduce images.npy -k 30 | pcatool isomap -k 2 --neighbors 15
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Unroll a curved surface, keeping the distances along it.

    It needs -k.
    """
    fitting = given.gather(Fitting)
    if fitting.components is None:
        raise UsageError("isomap needs the number of dimensions: give -k N")
    call = Call(job, given, files)
    from pcatool.methods.embedding.isomap import fit_isomap

    fit = fit_isomap(call.prepared(), fitting.components, given[NEIGHBORS], fitting.seed)
    call.finish(fit, fit.scores_table())
