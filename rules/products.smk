rule table:
    input:
        product_inputs("table"),
    output:
        multiext(f"{RESULTS}/tables/{{name}}", ".csv", ".md", ".tex"),
        f"{MADE}/table-{{name}}",
    log:
        f"{LOGS}/{PLAN.config.experiment}/table-{{name}}.log",
    wildcard_constraints:
        name="[^/]+",
    conda:
        "../envs/boutline.yaml"
    localrule: True
    shell:
        "{JOB} product table-{wildcards.name} 2> {log:q}"


rule figure:
    input:
        product_inputs("figure"),
    output:
        multiext(f"{RESULTS}/figures/{{name}}", ".pdf", ".png"),
        f"{MADE}/figure-{{name}}",
    log:
        f"{LOGS}/{PLAN.config.experiment}/figure-{{name}}.log",
    wildcard_constraints:
        name="[^/]+",
    conda:
        "../envs/boutline.yaml"
    localrule: True
    shell:
        "{JOB} product figure-{wildcards.name} 2> {log:q}"


rule page:
    input:
        product_inputs("page"),
    output:
        f"{RESULTS}/{{name}}.md",
        f"{MADE}/page-{{name}}",
    log:
        f"{LOGS}/{PLAN.config.experiment}/page-{{name}}.log",
    wildcard_constraints:
        name="[^/]+",
    conda:
        "../envs/boutline.yaml"
    localrule: True
    shell:
        "{JOB} product page-{wildcards.name} 2> {log:q}"
