rule download:
    """Fetch a dataset. It runs on the submitting host, as compute nodes often have no network."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/download/{{bundle}}.json",
    log:
        f"{LOGS}/download/{{bundle}}.log",
    conda:
        "../envs/boutline.yaml"
    localrule: True
    shell:
        "{JOB} bundle {wildcards.bundle:q} 2> {log:q}"


rule prepare:
    """Read and check a dataset, and store it as plain arrays."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/prepare/{{bundle}}.json",
    log:
        f"{LOGS}/prepare/{{bundle}}.log",
    conda:
        "../envs/boutline.yaml"
    shell:
        "{JOB} bundle {wildcards.bundle:q} 2> {log:q}"


rule extract:
    """Compute the features of videos."""
    input:
        bundle_inputs,
    output:
        f"{WORK}/extract/{{bundle}}.json",
    log:
        f"{LOGS}/extract/{{bundle}}.log",
    conda:
        "../envs/boutline.yaml"
    threads: PLAN.config.threads
    shell:
        "{JOB} bundle {wildcards.bundle:q} 2> {log:q}"
