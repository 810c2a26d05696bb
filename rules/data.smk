rule download:
    """Fetch a dataset. It runs on the submitting host, as compute nodes often have no network."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/download/{{bundle}}.json",
    log:
        f"{LOGS}/download/{{bundle}}.log",
    priority: BEFORE_PRODUCTS
    retries: 0  # it tries again by itself
    localrule: True
    conda:
        "../envs/boutline.yaml"
    params:
        job=JOB,
    shell:
        "{params.job} bundle {wildcards.bundle:q} 2> {log:q}"


rule prepare:
    """Read and check a dataset, and store it as plain arrays."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/prepare/{{bundle}}.json",
    log:
        f"{LOGS}/prepare/{{bundle}}.log",
    priority: BEFORE_PRODUCTS
    conda:
        "../envs/boutline.yaml"
    resources:
        **CLUSTER.resources("prepare"),
    params:
        job=JOB,
    shell:
        "{params.job} bundle {wildcards.bundle:q} 2> {log:q}"


rule extract:
    """Compute the features of videos."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/extract/{{bundle}}.json",
    log:
        f"{LOGS}/extract/{{bundle}}.log",
    priority: BEFORE_PRODUCTS
    conda:
        "../envs/boutline.yaml"
    threads: PLAN.config.threads
    resources:
        **CLUSTER.resources("extract"),
    params:
        job=JOB,
        cuda=CUDA,
    shell:
        "{params.job} bundle {wildcards.bundle:q} {params.cuda} 2> {log:q}"
