rule figure:
    input:
        product_inputs("figure"),
        PLAN.contents,
        SCRIPTS,
    output:
        f"{RESULTS}/figures/{{name}}.pdf",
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
        caption=caption_of("figure"),
    shell:
        "{params.job} product figure-{wildcards.name} 2> {log:q}"
