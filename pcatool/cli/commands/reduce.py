from pcatool.cli.accepted import PCA_FIT, InputPaths
from pcatool.cli.call import Call
from pcatool.methods.principal import fit_principal
from pcatool.options import Given
from pcatool.system.job import Job

OPTIONS = PCA_FIT
EXAMPLES = """
    pcatool reduce points.txt -k 1
    pcatool reduce table.csv --scale --variance 95% -o scores.csv --basis basis.csv
    zcat counts.mtx.gz | pcatool reduce --log1p -k 50 --out-dir results
"""


def command(job: Job, given: Given, files: InputPaths = None) -> None:
    """Write each row's scores on the principal components."""
    call = Call(job, given, files)
    fit = fit_principal(call.prepared(), call.fitting)
    call.finish(fit, fit.scores_table())
