# Snakemake owns the graph; DVC only versions what is expensive. See docs/workflow.md.
stages:
  workflow:
    cmd: snakemake --cores all
    always_changed: true
    outs:
      - results/features:
          persist: true
      - results/runs:
          persist: true
