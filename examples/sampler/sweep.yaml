# sweep run examples/sampler/sweep.yaml
name: hill-climb
command: [node, train.mjs, "${args}"]
method: ./hill-climb.mjs
metric: { name: loss, goal: minimize }
run_cap: 16
parameters:
  lr: { distribution: log_uniform_values, min: 1e-5, max: 0.1 }
  dropout: { min: 0.0, max: 0.6 }
