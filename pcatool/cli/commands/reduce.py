from pcatool.cli.flags import InputPaths
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.methods.pca import fit_pca
from pcatool.results import tables as results

WITHOUT = NOT_FOR_PCA
EXAMPLES = """
    pcatool reduce points.txt -k 1
    pcatool reduce table.csv --scale --variance 95% -o scores.csv --basis basis.csv
    zcat counts.mtx.gz | pcatool reduce --log1p -k 50 --out-dir results
"""


def command(call: Call, files: InputPaths = None) -> None:
    """Write each row's scores on the principal components."""
    run = Run(call, files)
    fit = fit_pca(run.prepared(), call.fitting)
    run.finish(fit, results.fitted_scores(fit))
