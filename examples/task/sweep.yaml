# sweep run examples/task/sweep.yaml
name: neighbours
task: ./neighbours.mjs
seeds: 2
parameters:
  k: [1, 9, 81]
