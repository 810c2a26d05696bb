# SMC-NCA as its authors' code has it, wherever that differs from their paper:
# snakemake --cores 8 --profile slurm --configfile configs/release.yaml
experiment: release
protocol: published
behaviour: null
boundaries: { datasets: [] }

# To label the same videos as they did, give each dataset its files, as in
# subsets: data/50salads/semi_supervised/train.split{split}_amt{share}.bundle
datasets:
  50salads: { preset: 50salads-release }
  gtea: { preset: gtea-release }
  breakfast: { preset: breakfast-release, at: { 5: { settings: { classify.rate: 3.0e-5 } } } }
