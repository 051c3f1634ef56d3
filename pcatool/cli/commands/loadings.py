import shutil
from functools import partial

from pcatool.cli.accepted import FIT_REFUSES, PCA_FIT, InputPaths
from pcatool.cli.call import Call
from pcatool.cli.console import for_terminal, styled, uses_colour
from pcatool.methods.pca.fit import fit_principal
from pcatool.model.linear import LOADING_FORM
from pcatool.options import OptionValues
from pcatool.results.loading_views import loadings_view
from pcatool.system.job import Job

OPTIONS = [LOADING_FORM, *PCA_FIT]
UNLISTED = FIT_REFUSES
EXAMPLES = """
    pcatool loadings table.csv --scale -k 3 --rotation varimax
    pcatool loadings table.csv --scale --as contribution -o contributions.csv
"""
_SCREENFUL = 6


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Show which features drive each component."""
    call, form = Call(job, given, files, table="loadings"), given[LOADING_FORM]
    fit = fit_principal(call.prepared(), call.fitting).drawn_as("loadings")
    table = fit.loadings_table(form)
    if not call.destinations.shows_on_terminal:
        call.finish(fit, table)
        return
    count = _SCREENFUL if call.fitting.keeps_all else len(fit.names)
    dim = partial(styled, dim=True) if uses_colour(1) else str
    view = loadings_view(fit, form, count, shutil.get_terminal_size(), dim)
    call.finish(fit, for_terminal(view), [table])
