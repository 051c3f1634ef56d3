from dataclasses import replace

from pcatool.cli.accepted import PCA_FIT, ROW_FIT_REFUSES, InputPaths, check_score_form
from pcatool.cli.call import Call
from pcatool.methods.pca.fit import fit_principal
from pcatool.methods.pca.quantiles import QUANTILES
from pcatool.methods.pca.scores import COMPOSITE, SCORE_FORM, fitted_scores, with_cuts
from pcatool.options import OptionValues
from pcatool.system.job import Job
from pcatool.writing.options import Writing

OPTIONS = [SCORE_FORM, COMPOSITE, QUANTILES, *PCA_FIT]
UNLISTED = ROW_FIT_REFUSES
EXAMPLES = """
    pcatool reduce points.txt -k 1
    pcatool reduce table.csv --scale --variance 95% -o scores.csv --basis basis.csv
    pcatool reduce table.csv --scale -k 3 --rotation varimax --composite --report tables.xlsx
    zcat counts.mtx.gz | pcatool reduce --log1p -k 50 --out-dir results
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Write each row's scores on the principal components.

    All the components are kept, unless -k, --variance or --choose keeps fewer. Give --scale if the
    columns have different units.
    """
    check_score_form(given)
    call = Call(job, given, files)
    fit = fit_principal(call.prepared(), call.fitting)
    fit = replace(fit, model=with_cuts(fit.model, fit.prepared.own_table.store, given[QUANTILES]))
    call.finish(fit, fitted_scores(fit, given.gather(Writing).dtype == "float32"))
