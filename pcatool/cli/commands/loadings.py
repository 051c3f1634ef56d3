from pcatool.cli.accepted import PCA_FIT, InputPaths
from pcatool.cli.call import Call
from pcatool.cli.console import for_terminal
from pcatool.methods.principal import fit_principal
from pcatool.model.linear import LOADING_FORM
from pcatool.options import Given
from pcatool.results import views
from pcatool.system.job import Job

OPTIONS = [LOADING_FORM, *PCA_FIT]
EXAMPLES = """
    pcatool loadings table.csv --scale -k 3
    pcatool loadings table.csv --scale --as contribution -o contributions.csv
"""


def command(job: Job, given: Given, files: InputPaths = None) -> None:
    """Show which features drive each component."""
    call, form = Call(job, given, files, table="loadings"), given[LOADING_FORM]
    fit = fit_principal(call.prepared(), call.fitting)
    if call.destinations.shows_on_terminal:
        call.finish(fit, for_terminal(views.loadings_view(fit, form, call.fitting.components or 6)))
    else:
        call.finish(fit, fit.by_feature("loadings", fit.model.loadings(form)))
