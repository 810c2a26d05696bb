rule table:
    input:
        product_inputs("table"),
        PLAN.contents,
        SCRIPTS,
    output:
        f"{RESULTS}/tables/{{name}}.tex",
        md=f"{RESULTS}/tables/{{name}}.md",
        csv=report(
            f"{RESULTS}/tables/{{name}}.csv",
            caption="captions/table.rst",
            category="Tables",
            labels={"table": "{name}"},
        ),
    log:
        f"{LOGS}/{PLAN.config.experiment}/table-{{name}}.log",
    wildcard_constraints:
        name="[^/]+",
    localrule: True
    conda:
        "../envs/boutline.yaml"
    params:
        job=JOB,
        caption=caption_of("table"),
    shell:
        "{params.job} product table-{wildcards.name} 2> {log:q}"


rule page:
    input:
        product_inputs("page"),
        PLAN.contents,
        SCRIPTS,
    output:
        md=report(
            f"{RESULTS}/{{name}}.md",
            caption="captions/table.rst",
            category="Reproduction",
            labels={"page": "{name}"},
        ),
    log:
        f"{LOGS}/{PLAN.config.experiment}/page-{{name}}.log",
    wildcard_constraints:
        name="[^/]+",
    localrule: True
    conda:
        "../envs/boutline.yaml"
    params:
        job=JOB,
        caption=caption_of("page"),
    shell:
        "{params.job} product page-{wildcards.name} 2> {log:q}"
