# The benchmarks of robust training, their fits, and what each job of theirs is given.

from shortcut_lens.study.robustness.settings import Design

ROBUST = STUDY.robustness
BENCHMARKS = {name: ROBUST.benchmarks[name] for name in ROBUST.run}
IDENTIFIED = [
    name
    for name in BENCHMARKS
    if any(arm.shortcuts == "identified" for arm in ROBUST.arms(name).values())
]
FITS = [
    (name, arm, seeds)
    for name, benchmark in BENCHMARKS.items()
    for arm in ROBUST.arms(name)
    for seeds in benchmark.seed_groups()
]
ROBUST_TABLES = table_files("robust", "robust_summary", "identification")
FIT_PARAMS = {
    "arm": lambda wildcards: settings(ROBUST.arms(wildcards.benchmark)[wildcards.arm]),
    "training": lambda wildcards: settings(BENCHMARKS[wildcards.benchmark].fit_settings()),
    "sizes": lambda wildcards: BENCHMARKS[wildcards.benchmark].train_sizes,
    "seeds": lambda wildcards: BENCHMARKS[wildcards.benchmark].seed_groups()[wildcards.seeds],
}


def benchmark_sources(wildcards):
    benchmark = BENCHMARKS[wildcards.benchmark]
    if benchmark.design == "file":
        return {"data": str(benchmark.data)}
    if benchmark.design == "actors":
        return {"templates": TEMPLATES, "tokenizer": TOKENIZER}
    return {} if benchmark.inputs == "simulated" else {"reviews": f"{RESULTS}/data/reviews.parquet"}


def planted_shortcut(wildcards):
    benchmark = BENCHMARKS[wildcards.benchmark]
    return STUDY.shortcuts[benchmark.shortcut] if benchmark.design == "actors" else None


def fit_inputs(wildcards):
    folder, inputs = f"{RESULTS}/robustness/{wildcards.benchmark}", {}
    kind = BENCHMARKS[wildcards.benchmark].inputs
    if kind == "frozen":
        inputs["embeddings"] = f"{folder}/embeddings.parquet"
    if kind == "fine_tuned":
        inputs["model"] = f"{RESULTS}/models/robustness/with_head"
    if ROBUST.arms(wildcards.benchmark)[wildcards.arm].shortcuts == "identified":
        inputs["identified"] = f"{folder}/identified.parquet"
    return inputs
