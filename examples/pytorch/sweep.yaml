# sweep run examples/pytorch/sweep.yaml
name: spirals
command: ["${interpreter}", train.py, "--seed=${seed}", "--out=${output_dir}", "${args}"]
method: grid
metric: { name: val_loss, goal: minimize }
seeds: 2
parameters:
  lr: [0.001, 0.01]
  hidden: [8, 64]
