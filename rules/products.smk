from workflow_scripts.provenance import caption


rule table:
    input:
        product_inputs("table"),
    output:
        f"{RESULTS}/tables/{{name}}.tex",
        f"{MADE}/table-{{name}}",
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
        caption=lambda wildcards: caption(
            PLAN.products[f"table-{wildcards.name}"], PLAN.config
        ),
    shell:
        "{params.job} product table-{wildcards.name} 2> {log:q}"


rule figure:
    input:
        product_inputs("figure"),
    output:
        f"{RESULTS}/figures/{{name}}.pdf",
        f"{MADE}/figure-{{name}}",
        report(
            f"{RESULTS}/figures/{{name}}.png",
            caption="captions/figure.rst",
            category="Figures",
            labels={"figure": "{name}"},
        ),
    log:
        f"{LOGS}/{PLAN.config.experiment}/figure-{{name}}.log",
    wildcard_constraints:
        name="[^/]+",
    localrule: True
    conda:
        "../envs/boutline.yaml"
    params:
        job=JOB,
        caption=lambda wildcards: caption(
            PLAN.products[f"figure-{wildcards.name}"], PLAN.config
        ),
    shell:
        "{params.job} product figure-{wildcards.name} 2> {log:q}"


rule page:
    input:
        product_inputs("page"),
    output:
        f"{MADE}/page-{{name}}",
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
        caption=lambda wildcards: caption(
            PLAN.products[f"page-{wildcards.name}"], PLAN.config
        ),
    shell:
        "{params.job} product page-{wildcards.name} 2> {log:q}"
