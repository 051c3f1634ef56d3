from pcatool.cli.accepted import PCA_FIT, ROW_FIT_REFUSES, InputPaths
from pcatool.cli.call import Call
from pcatool.cli.console import for_terminal
from pcatool.errors import PcaError, quoted
from pcatool.methods.interpret.association import IDENTIFIER, associate
from pcatool.methods.pca.fit import fit_principal
from pcatool.options import OptionValues
from pcatool.preparing.steps.regress_out import warn_of_tests
from pcatool.results.views import section_view
from pcatool.system.job import Job

OPTIONS = PCA_FIT
UNLISTED = ROW_FIT_REFUSES
EXAMPLES = """
    pcatool associate table.csv --scale -k 3 -l age,income
    pcatool associate counts.csv -T --log1p -k 5 --metadata samples.csv -o associations.csv
"""
_REMEDY = "Make a column a label with -l, or join some with --metadata."


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Relate the components to the labels and metadata."""
    call = Call(job, given, files, table="associations")
    prepared = call.prepared()
    if not prepared.table.columns.labels:
        raise PcaError(f"the table has no label to relate the components to.\n{_REMEDY}")
    fit = fit_principal(prepared, call.fitting)
    associations = associate(fit)
    reasons = [(quoted(name or "row names"), why) for name, why in associations.left_out]
    if not associations.found:
        causes = "; ".join(f"{name} {why}" for name, why in reasons[:5]) or "the fit used them"
        raise PcaError(f"no label can be related to the components: {causes}.\n{_REMEDY}")
    warn_of_tests(given, job)
    for name, why in reasons:
        say = job.note if why.startswith(IDENTIFIER) else job.warn
        say(f"{name} {why}, so it is left out")
    if call.destinations.shows_on_terminal:
        view = (
            section_view(associations.section()) + "A pipe or -o gets them all, and each level.\n"
        )
        call.finish(fit, for_terminal(view), [associations.table(fit)])
    else:
        call.finish(fit, associations.table(fit))
