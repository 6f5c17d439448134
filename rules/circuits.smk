# Put circuits to the five hypothesis tests: `snakemake circuits`.


rule fetch_small_model:
    output:
        model=directory("<results>/models/{model,induction|docstring}/weights"),
    log:
        "<logs>/fetch_small_model/{model}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **CLUSTER.cpu_job(gigabytes=4, minutes=30),
    params:
        hub=lambda wildcards: hub_commit(PUBLISHED_MODELS[wildcards.model], "model"),
    shell:
        run_script("fetch_small_model")


rule train_induction:
    output:
        model=directory("<results>/models/induction_trained/weights"),
    log:
        "<logs>/train_induction.log",
    conda:
        ENVIRONMENT
    resources:
        **CLUSTER.cpu_job(gigabytes=2, minutes=10),
    shell:
        run_script("train_induction")


rule choose_circuit:
    input:
        unpack(task_inputs),
        given=circuit_file,
    output:
        circuit="<results>/circuits/{task}/circuit.json",
        sizes="<results>/circuits/{task}/sizes.parquet",
    log:
        "<logs>/choose_circuit/{task}.log",
    conda:
        ENVIRONMENT
    threads: CLUSTER.threads
    resources:
        **CLUSTER.model_job(gigabytes=8, minutes=30),
    params:
        **TASK_PARAMS,
        search=lambda wildcards: settings(TASKS[wildcards.task], "max_share", "target", "updates"),
    shell:
        run_script("choose_circuit")


rule run_circuits:
    input:
        unpack(task_inputs),
        circuit=rules.choose_circuit.output.circuit,
    output:
        passes="<results>/circuits/{task}/passes/{shard}.parquet",
    log:
        "<logs>/run_circuits/{task}/{shard}.log",
    conda:
        ENVIRONMENT
    threads: CLUSTER.threads
    resources:
        **CLUSTER.model_job(gigabytes=8, minutes=60),
    params:
        **TASK_PARAMS,
        passes=lambda wildcards: settings(
            TASKS[wildcards.task], "references", "random_circuits", "shards"
        ),
    shell:
        run_script("run_circuits")


rule tabulate_circuits:
    input:
        circuits=expand(rules.choose_circuit.output.circuit, task=list(TASKS)),
        sizes=expand(rules.choose_circuit.output.sizes, task=list(TASKS)),
        passes=[
            f"{RESULTS}/circuits/{name}/passes/{shard}.parquet"
            for name, task in TASKS.items()
            for shard in range(task.shards)
        ],
    output:
        **CIRCUIT_TABLES,
    log:
        "<logs>/tabulate_circuits.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **CLUSTER.cpu_job(gigabytes=2, minutes=10),
    params:
        tasks=[[name, task.shards] for name, task in TASKS.items()],
        thresholds=settings(STUDY.circuits, *Thresholds.model_fields),
    shell:
        run_script("tabulate_circuits")
