# What early stopping saves in real trainings of the built-in task. The second run trains every configuration to its end.
#   sweep run bench/search/saving.yaml && sweep run bench/search/saving.yaml --profile whole
task: mentions
early_terminate: true
budget: { steps: 160 }
parameters:
  corpus: "sample:34"
  epochs: 16
  tau: 0.5
  embedding_size: 16
  char_filters: 4
  scorer_size: 24
  max_width: 10
  hidden: [8, 16, 32]
  learning_rate: { distribution: log_uniform_values, min: 1e-4, max: 1.0 }
  dropout: { min: 0.0, max: 0.8 }
  input_dropout: { min: 0.0, max: 0.8 }
  w: { distribution: log_uniform_values, min: 0.01, max: 1.0 }
profiles:
  whole: { early_terminate: false, method: bayes, budget: { steps: 480 } }
