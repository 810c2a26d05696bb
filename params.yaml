# What `dvc repro` and `dvc exp run` do. Change a value for one experiment: dvc exp run -S settings.nca.weight=0
snakemake:
  config: configs/open.yaml # or config.yaml, for the papers' data
  targets: metrics # `all metrics` also makes every table and figure
  flags: --cores all # or --cores 8 --profile slurm

# The rest changes that config, and null leaves a value as it is. A key that is not here takes a plus: -S +selections=1
follow: # the runs that the metrics and the plots are of
  variant: smc-nca
  dataset: null # the first benchmark
  fraction: null # the smallest
seed: null
protocol: null
settings:
  schedule: null
  precision: null
  backbone: null
  width: null
  smc: { scale: null, negatives: null }
  nca: { weight: null }
