"""Copy a model into the study, so that later jobs need no network."""

from shortcut_lens.engine.checkpoints import load_checkpoint
from shortcut_lens.job import start_job

job = start_job()
hub = job.params.hub
model, tokenizer = (
    load_checkpoint(hub["name"], hub["revision"]) if hub else load_checkpoint(job.input.local[0])
)
model.save_pretrained(job.output.model)
tokenizer.save_pretrained(job.output.model)
tokenizer.backend_tokenizer.no_truncation()
tokenizer.backend_tokenizer.no_padding()
tokenizer.backend_tokenizer.save(str(job.output.tokenizer))
