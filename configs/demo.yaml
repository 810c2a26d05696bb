# Every table and figure, offline, from simulated recordings and a narrow network: make demo
experiment: demo
note: Simulated data and a narrow network. These scores mean nothing about real data.
store: results/demo
benchmarks: [sim-a, sim-b, sim-c]
behaviour: sim-animals
fractions: [5, 40, 100]
behaviour_fractions: [10, 100]
decoded_fractions: [5]
selections: 2
curve_points: 3
threads: 1
job_per_dataset: true

settings:
  width: 16
  precision: fp32 # bf16 only slows so narrow a network.
  window: 4
  earlier_epochs: [0.5]
  sampling: { clusters: 8 }
  # These stages are a few dozen updates long, so their rates are high and constant.
  pretrain: &pretrain { epochs: 8, grid: 12, batch: 8, rate: 0.01 }
  classify: &classify
    { epochs: 15, grid: 12, iterations: 2, batch: 8, rate: 0.005, head_rate: 0.03, factor: 1, head_factor: 1 }
  refine: &refine { epochs: 2, grid: 12, batch: 8 }
  supervised: { epochs: 60, rate: 0.01, batch: 8 }
  boutline: { updates: 30, channels: 16, layers: [4] }
  forest: { trees: 20 }
  consistency: { epochs: 8, rate: 0.01 }
  icc: { pretrain: *pretrain }
  icc_stages: { classify: *classify, refine: *refine }

# With more labels an epoch has more updates, so there are fewer epochs.
at:
  40: { selections: 1, settings: { classify.epochs: 8, icc_stages.classify.epochs: 8 } }
  100: { settings: { classify.epochs: 4, icc_stages.classify.epochs: 4, supervised.epochs: 30 } }

datasets:
  sim-a: { title: Simulated A, source: simulated, options: { seed: 1 } }
  sim-b: { title: Simulated B, source: simulated, selections: 1, options: { seed: 2, classes: 4, noise: 2 } }
  sim-c: { title: Simulated C, source: simulated, selections: 1, options: { seed: 3, classes: 6 } }
  sim-animals: { title: Simulated animals, source: simulated, options: { seed: 4, classes: 4, groups: true } }

variants:
  forest: { title: Forest, method: forest } # no table of the paper has it: see tables/methods

boundaries: { datasets: [sim-a], preset: small, settings: { epochs: 10 } }
