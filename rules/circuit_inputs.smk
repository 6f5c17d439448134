# The tasks whose circuits are tested, and what each job of theirs is given.

from shortcut_lens.stats.settings import Thresholds
from shortcut_lens.study.grid import focus_run

TASKS = {name: STUDY.circuits.tasks[name] for name in STUDY.circuits.run}
PUBLISHED_MODELS = {
    "induction": "ArthurConmy/redwood_attn_2l",
    "docstring": "NeelNanda/Attn_Only_4L512W_C4_Code",
}
CIRCUIT_TABLES = table_files("circuit_tests", "circuit_scores", "circuit_edges", "circuit_sizes")
TASK_PARAMS = {
    "task": lambda wildcards: task_settings(TASKS[wildcards.task]),
    "imports": lambda wildcards: [TASKS[wildcards.task].module()],
    "device": DEVICE,
}


def task_settings(task):
    made_of = settings(task, "kind", "category", "prompts")
    return made_of | {"module": task.module(), "finds": task.circuit == "found"}


def task_inputs(wildcards):
    task = TASKS[wildcards.task]
    if task.kind == "shortcut":
        with plain_errors():
            run = focus_run(STUDY, task.run).name
        heads = {"label_heads": f"{RESULTS}/runs/{run}/label_heads.parquet"}
        return run_files(run) | (heads if task.circuit == "published" else {})
    if source := STUDY.circuits.models().get(wildcards.task):
        data = {"data": str(task.data)} if task.data else {}
        return {"model": f"{RESULTS}/models/{short_name(source)}/checkpoint"} | data
    if task.kind.startswith("tracr"):
        return {}
    return {"model": f"{RESULTS}/models/{task.kind}/weights"}


def circuit_file(wildcards):
    circuit = TASKS[wildcards.task].circuit
    return [str(circuit)] if isinstance(circuit, Path) else []
