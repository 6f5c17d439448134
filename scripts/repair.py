"""Answer the test reviews after a repair, and after its alternatives."""

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.job import start_job
from shortcut_lens.repair.settings import RepairSettings
from shortcut_lens.study.repairs import repair_predictions
from shortcut_lens.tables import read_table, write_table

job = start_job()
classifier = Classifier.load(job.input.model, device=job.params.device)
variants, settings = read_table(job.input.variants), RepairSettings(**job.params.repair)
write_table(
    repair_predictions(classifier, variants, job.params.reviews, settings), job.output.answers
)
