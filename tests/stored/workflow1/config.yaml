experiment: stored
benchmarks: [sim]
fractions: [40]
selections: 1
curve_points: 0
threads: 1
job_per_dataset: true
only: [table-smc-nca-V, table-boutline, table-uboco-2]
settings:
  width: 4
  window: 4
  precision: fp32
  sampling: { clusters: 3 }
  pretrain: { epochs: 1, grid: 6 }
  classify: { epochs: 2, grid: 6, iterations: 2 }
  refine: { epochs: 1, grid: 6 }
  supervised: { epochs: 4, rate: 0.01 }
  forest: { trees: 2 }
  boutline: { updates: 10, layers: [1], channels: 4, rounds: 1 }
datasets:
  sim: { source: simulated, options: { recordings: 6, frames: 80, width: 3, classes: 3, bout: 16 } }
variants:
  supervised: { method: supervised }
  smc-nca: { method: smc-nca }
  forest: { method: forest }
  boutline: { method: boutline }
boundaries: { datasets: [sim], preset: small, settings: { epochs: 1, encoder: { width: 4, groups: 2, mixers: 0 } } }
