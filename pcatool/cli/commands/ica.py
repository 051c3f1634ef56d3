from pcatool.cli.flags import Files
from pcatool.cli.steps import NOT_FOR_PCA, Run
from pcatool.job import Job
from pcatool.methods.ica import fit_ica
from pcatool.options import Columns, Fitting, Preparing, Reading, SideFiles, Writing
from pcatool.writing import tables

WITHOUT = (*NOT_FOR_PCA, "center", "whiten")
EXAMPLES = """
    pcatool ica signals.csv -o sources.csv --basis mixing.csv
    pcatool ica recording.npy -k 20 --seed 1 --save-model ica.npz -o sources.npy
"""


def command(
    job: Job,
    reading: Reading,
    columns: Columns,
    preparing: Preparing,
    fitting: Fitting,
    writing: Writing,
    side: SideFiles,
    files: Files = None,
) -> None:
    """Separate mixed signals into independent sources."""
    run = Run(job, files, reading, columns, writing, side)
    fit = fit_ica(run.prepared(preparing), fitting)
    run.finish(fit, tables.fitted_scores(fit))
