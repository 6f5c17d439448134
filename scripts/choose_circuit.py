"""Write down a task's circuit: the user's, the published one, or one that is found here."""

import polars as pl

from shortcut_lens.circuits.edges.search import find_circuit
from shortcut_lens.errors import InputError
from shortcut_lens.job import start_job
from shortcut_lens.study.circuit_tests.building import Builder
from shortcut_lens.tables import write_table

job = start_job()
builder = Builder(vars(job.input), job.params.task, job.params.device)
task, sizes = builder.build("test"), pl.DataFrame()
if job.params.task["finds"]:
    circuit, sizes = find_circuit(builder.build("validation"), task, **job.params.search)
else:
    circuit = task.model.graph.read(job.input.given[0]) if job.input.given else task.circuit
if circuit is None:
    raise InputError(
        f"circuits.tasks.{job.wildcards.task}: its published circuit is in another model. Set "
        "circuit to found, or to a file."
    )
task.model.graph.write(circuit, job.output.circuit)
write_table(sizes, job.output.sizes)
