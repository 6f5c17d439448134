# Find the heads that carry each run's shortcut, trace their inputs, and remove the shortcut.


rule patch:
    input:
        unpack(run_inputs),
    output:
        effects="<results>/runs/{run}/to_output.parquet",
        label_heads="<results>/runs/{run}/label_heads.parquet",
    log:
        "<logs>/patch/{run}.log",
    conda:
        ENVIRONMENT
    threads: CLUSTER.threads
    resources:
        **CLUSTER.model_job(gigabytes=6, minutes=20),
    params:
        **settings(STUDY.patching, "pairs", "modes"),
        heads=STUDY.patching.label_heads,
        device=DEVICE,
    shell:
        run_script("patch")


rule trace_circuit:
    input:
        unpack(run_inputs),
        label_heads=rules.patch.output.label_heads,
    output:
        effects="<results>/runs/{run}/via_heads.parquet",
        attention="<results>/runs/{run}/head_attention.parquet",
        answers="<results>/runs/{run}/circuit_answers.parquet",
    log:
        "<logs>/trace_circuit/{run}.log",
    conda:
        ENVIRONMENT
    threads: CLUSTER.threads
    resources:
        **CLUSTER.model_job(gigabytes=6, minutes=60),
    params:
        **settings(STUDY.patching, "pairs", "modes", "via_pairs", "faithfulness_pairs"),
        device=DEVICE,
    shell:
        run_script("trace_circuit")


rule ablate:
    input:
        unpack(run_inputs),
        label_heads=rules.patch.output.label_heads,
    output:
        answers="<results>/runs/{run}/ablated_answers.parquet",
    log:
        "<logs>/ablate/{run}.log",
    conda:
        ENVIRONMENT
    threads: CLUSTER.threads
    resources:
        **CLUSTER.model_job(gigabytes=6, minutes=30),
    params:
        **settings(STUDY.ablation, "reviews", "random_draws"),
        device=DEVICE,
    shell:
        run_script("ablate")


rule repair:
    input:
        unpack(run_inputs),
    output:
        answers="<results>/runs/{run}/repaired_answers.parquet",
    log:
        "<logs>/repair/{run}.log",
    conda:
        ENVIRONMENT
    threads: CLUSTER.threads
    resources:
        **CLUSTER.model_job(gigabytes=6, minutes=30),
    params:
        repair=settings(STUDY.repair),
        reviews=STUDY.ablation.reviews,
        device=DEVICE,
    shell:
        run_script("repair")


rule check_engine:
    input:
        **run_files(CHECKED_RUN),
        label_heads=f"{RESULTS}/runs/{CHECKED_RUN}/label_heads.parquet",
    output:
        check="<results>/tables/engine_check.parquet",
    log:
        "<logs>/check_engine.log",
    conda:
        ENVIRONMENT
    threads: CLUSTER.threads
    resources:
        **CLUSTER.model_job(gigabytes=8, minutes=15),
    params:
        device=DEVICE,
    shell:
        run_script("check_engine")
