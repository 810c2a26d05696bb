# Snakemake owns the graph. DVC versions what is expensive, and compares experiments: see docs/workflow.md.
stages:
  workflow:
    cmd:
      - mkdir -p results/features results/runs
      - snakemake ${snakemake.targets} ${snakemake.flags} --configfile ${snakemake.config} --config params=params.yaml
    deps: [Snakefile, config.yaml, configs, rules, src, workflow_scripts]
    params:
      - params.yaml:
    outs:
      - results/features: { persist: true }
      - results/runs: { persist: true }
      - results/curves: { cache: false, persist: true }
    metrics:
      - results/metrics.json: { cache: false, persist: true }

plots:
  - results/curves: { x: epoch, y: loss }
