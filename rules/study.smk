if PLAN.config.study:
    with named_plainly():
        ON_GPU = study.reads_video(PLAN.config.study)

    rule predict_shard:
        """Extract the features of a share of the study's recordings, and label them."""
        output:
            f"{WORK}/study/{{shard}}.json",
        log:
            f"{LOGS}/study/{{shard}}.log",
        conda:
            "../envs/boutline.yaml"
        threads: PLAN.config.threads
        resources:
            **CLUSTER.resources("extract", gpu=ON_GPU),
        params:
            job=JOB,
        shell:
            "{params.job} shard {output:q} 2> {log:q}"

    rule:
        name:
            "label-study"
        input:
            study_markers,
        log:
            f"{LOGS}/study/report.log",
        conda:
            "../envs/boutline.yaml"
        threads: PLAN.config.threads
        resources:
            **CLUSTER.resources("prepare"),
        params:
            job=JOB,
        shell:
            "{params.job} gather 2> {log:q}"
