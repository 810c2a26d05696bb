rule train:
    """Train and score the runs of one bundle that the store lacks."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/train/{{bundle}}.json",
    log:
        f"{LOGS}/train/{{bundle}}.log",
    conda:
        "../envs/boutline.yaml"
    threads: PLAN.config.threads
    resources:
        **CLUSTER.resources("train"),
    params:
        job=JOB,
        cuda=CUDA,
    shell:
        "{params.job} bundle {wildcards.bundle:q} {params.cuda} 2> {log:q}"
