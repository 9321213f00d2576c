# sweep run examples/report/sweep.yaml && sweep report spirals
name: spirals
command: [node, train.mjs, "${args}"]
method: bayes
metric: { name: val_loss, goal: minimize }
run_cap: 30
seeds: [1, 2, 3]
parameters:
  lr: { distribution: log_uniform_values, min: 0.001, max: 1 }
  hidden: [8, 16, 32, 64]
  activation: [relu, tanh]
  weight_decay: { distribution: log_uniform_values, min: 1e-6, max: 0.01 }
report:
  tables:
    - { name: by-size, kind: ./best-by-value.mjs, options: { parameter: hidden, values: [8, 16, 32, 64] } }
  figures:
    - { name: overfitting, kind: ./overfitting.mjs }
    - { name: importance, kind: importance }
