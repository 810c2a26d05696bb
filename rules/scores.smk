# scores.csv is no rule's output, so Snakemake never deletes it. A product enters its runs' scores.


rule contents:
    """Every table and figure is older than this file, once they would show something else."""
    output:
        PLAN.contents,
    log:
        f"{LOGS}/{PLAN.config.experiment}/contents.log",
    localrule: True
    conda:
        "../envs/boutline.yaml"
    params:
        folder=subpath(output[0], parent=True),
    shell:
        "rm -f {params.folder:q}/* 2> {log:q}; touch {output:q}"


rule record:
    """Enter the scores of all the runs that have finished."""
    log:
        f"{LOGS}/record.log",
    retries: 0
    localrule: True
    conda:
        "../envs/boutline.yaml"
    params:
        job=JOB,
    shell:
        "{params.job} record 2> {log:q}"


if PLAN.config.follow:

    rule metrics:
        """Write the scores and the loss curves that DVC compares. It runs whenever it is asked for."""
        input:
            ancient(PLAN.manifests(PLAN.required("dvc-metrics"))),
        log:
            f"{LOGS}/metrics.log",
        retries: 0
        localrule: True
        conda:
            "../envs/boutline.yaml"
        params:
            job=JOB,
        shell:
            "{params.job} product dvc-metrics 2> {log:q}"
