# Targets that look after the store: what is still to come, and what is no longer used.
for chore in ("budget", "prune", "prune-now"):

    rule:
        name:
            chore
        log:
            f"{LOGS}/{chore}.log",
        retries: 0
        localrule: True
        conda:
            "../envs/boutline.yaml"
        params:
            job=f"{JOB} {chore}",
        shell:
            "{params.job} 2> {log:q}"
