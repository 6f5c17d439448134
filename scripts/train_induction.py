"""Train a small model with induction heads."""

from shortcut_lens.job import start_job
from shortcut_lens.study.circuit_tests.induction_model import train_copier
from shortcut_lens.study.circuit_tests.small_models import save_small_model

job = start_job()
weights, losses = train_copier()
print(f"loss: {losses[0]:.2f} at first, {losses[-1]:.2f} at last")
save_small_model(weights, {"shortformer": True}, job.output.model)
