from pcatool.cli.accepted import FIT_REFUSES, JSON, PCA_FIT, InputPaths, wants_json
from pcatool.cli.call import Call
from pcatool.cli.console import for_terminal
from pcatool.methods.pca.fit import fit_principal
from pcatool.methods.trust.recall import RECALL, with_recall
from pcatool.options import OptionValues
from pcatool.results import views
from pcatool.results.record import as_json, report_record
from pcatool.system.job import Job

OPTIONS = [JSON, RECALL, *PCA_FIT]
UNLISTED = FIT_REFUSES
EXAMPLES = """
    pcatool explain-variance table.csv --scale
    cat table.csv | pcatool explain-variance --json
    pcatool explain-variance table.csv --scale -k 4 --bootstrap 1000
"""
_SCREENFUL = 30


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Show how much of the variance each component holds."""
    is_json = wants_json(given)
    call = Call(job, given, files, table=None if is_json else "variance")
    fit = fit_principal(call.prepared(), call.fitting).drawn_as("scree")
    fit = with_recall(fit, call.fitting.seed)
    if is_json:
        call.finish(fit, lambda: as_json(report_record(fit, call.destinations.written())))
    elif call.destinations.shows_on_terminal:
        view = views.variance_view(fit, call.fitting.components or _SCREENFUL)
        call.finish(fit, for_terminal(f"{view}\n{views.section_view(fit.suggestions_section())}"))
    else:
        call.finish(fit, fit.variance_table())
