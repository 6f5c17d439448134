"""Run a share of the passes that a circuit's tests need."""

from shortcut_lens.circuits.edges.trial import run_passes
from shortcut_lens.job import start_job
from shortcut_lens.study.circuit_tests.building import Builder
from shortcut_lens.tables import write_table

job = start_job()
task = Builder(vars(job.input), job.params.task, job.params.device).build("test")
circuit = task.model.graph.read(job.input.circuit)
passes = run_passes(task, circuit, shard=int(job.wildcards.shard), **job.params.passes)
write_table(passes, job.output.passes)
