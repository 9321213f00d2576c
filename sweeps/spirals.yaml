# yaml-language-server: $schema=../sweep.schema.json
# Any program can be a trial. This one trains a small network to tell two spirals apart.
#   sweep run sweeps/spirals.yaml && sweep report spirals
name: spirals
command: [node, spirals.mjs, "${args}"]
metric: { name: dev/loss, goal: minimize }

method: bayes
run_cap: 24
early_terminate: { type: hyperband, min_iter: 3 }

# Search on one seed, then give the best three configurations two more.
seeds: [1]
confirm: { top: 3, seeds: [2, 3] }

parameters:
  lr: { distribution: log_uniform_values, min: 1e-3, max: 0.3 }
  hidden: { min: 4, max: 48 }
  activation: [tanh, relu]
  epochs: 20
