from pcatool.cli.accepted import NEW_ROWS, InputPaths, ModelPath, check_score_form, kinds_needing
from pcatool.cli.call import Call
from pcatool.methods.base import Method
from pcatool.methods.pca.quantiles import QUANTILES
from pcatool.methods.pca.scores import COMPOSITE, SCORE_FORM, asked_scores, with_cuts
from pcatool.methods.trust.shrinkage import UNSHRINK, for_new_rows
from pcatool.model.file import load_model
from pcatool.options import OptionValues
from pcatool.results.figures.options import Drawing
from pcatool.results.options import SideFiles
from pcatool.system.job import Job

_NEW_ROWS = Method("", "New rows", "", ("scores",))
OPTIONS = [
    UNSHRINK,
    SCORE_FORM,
    COMPOSITE,
    QUANTILES,
    *NEW_ROWS,
    *SideFiles.declared("plot"),
    *Drawing.declared(),
]
UNLISTED = {"kind": kinds_needing("limits")}
EXAMPLES = """
    pcatool reduce table.csv -k 2 --save-model model.npz -o scores.csv
    pcatool transform model.npz tomorrow.csv
    pcatool transform reference.npz cohort.vcf.gz --unshrink
    tail -f sensor.csv | pcatool transform model.npz
"""


def command(job: Job, given: OptionValues, path: ModelPath, files: InputPaths = None) -> None:
    """Write the scores of new rows under a saved model."""
    check_score_form(given)
    model = load_model(path, job)
    if model.unit_length and SCORE_FORM not in given and COMPOSITE not in given:
        given = given.with_defaults({"unit_length": True})
    call = Call(job, given, files, model=path)
    model = for_new_rows(model, given[UNSHRINK], job)
    needs_all_rows = call.destinations.annotated or given.gather(SideFiles).plot
    table = call.new_rows(model, streamed=not (needs_all_rows or given[COMPOSITE]))
    if groups := given[QUANTILES]:
        if model.composite_cuts is not None and len(model.composite_cuts) == groups - 1:
            job.note("the groups are cut where the model's fit cut them")
        else:
            job.note("the groups are cut among these rows, each of which counts once")
            model = with_cuts(model, table.store, groups)
    scores = asked_scores(table, model, given, None)
    if needs_all_rows:
        call.finish(call.pipeline.applied(model, _NEW_ROWS, table), scores)
    else:
        call.finish_stream(table, scores, f"k = {len(model.names)}")
