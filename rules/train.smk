rule doctor:
    """On a cluster, see that a node can train, before any job asks for a GPU for hours."""
    output:
        PLAN.checkup,
    log:
        f"{LOGS}/doctor.log",
    priority: BEFORE_PRODUCTS
    conda:
        "../envs/boutline.yaml"
    resources:
        **CLUSTER.resources("doctor"),
    params:
        job=JOB,
        cuda=CUDA,
    shell:
        "{params.job} doctor {params.cuda} 2> {log:q}"


rule train:
    """Train and score the runs of one bundle that the store lacks."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/train/{{bundle}}.json",
    log:
        f"{LOGS}/train/{{bundle}}.log",
    priority: BEFORE_PRODUCTS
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


rule train_on_cpu:
    """The same for runs that have no use for a GPU, such as the forest's."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/train-on-cpu/{{bundle}}.json",
    log:
        f"{LOGS}/train/{{bundle}}.log",
    priority: BEFORE_PRODUCTS
    conda:
        "../envs/boutline.yaml"
    threads: PLAN.config.threads
    resources:
        **CLUSTER.resources("train", gpu=False),
    params:
        job=JOB,
    shell:
        "{params.job} bundle {wildcards.bundle:q} 2> {log:q}"
