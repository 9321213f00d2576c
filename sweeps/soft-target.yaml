# Miculicich and Henderson (2020), "Partially-supervised Mention Detection": Tables 1 and 2, and Figure 3.
# docs/models.md lists the parameters. Each span model is scored at every τ from 0.05 to 0.95.
name: soft-target
task: mentions
method: grid
profile: sample
seeds: [1]

experiments:
  # Table 1: detectors alone. Their epoch is chosen by dev/mention_f1.
  detect-tagger:
    parameters: { model: tagger }
  detect-span:
    parameters: { model: span }
  detect-span-width:
    parameters: { model: span, width_embedding: true }
  detect-span-attention:
    parameters: { model: span, attention: true, max_width: 30 }

  # Figure 3's other line and level.
  detect-span-soft:
    parameters: { model: span, rho: 0.1 }
  detect-tagger-weighted:
    parameters: { model: tagger, w: 0.01 }

  # Table 2: resolvers, with the paper's ρ and w. Their epoch and τ are chosen by dev/conll_f1.
  lee2017:
    parameters: { model: lee2017 }
  tagger:
    parameters: { model: tagger, resolver: true }
  tagger-weighted:
    parameters: { model: tagger, resolver: true, w: 0.01 }
  tagger-soft:
    parameters: { model: tagger, resolver: true, rho: 0.1 }
  span:
    parameters: { model: span, resolver: true, train_tau: 0.3 }
  span-weighted:
    parameters: { model: span, resolver: true, train_tau: 0.3, w: 0.3 }
  span-soft:
    parameters: { model: span, resolver: true, train_tau: 0.3, rho: 0.1 }

profiles:
  # Small models on generated stories: minutes, no download, and no evidence about the paper.
  sample:
    seeds: [1, 2]
    parameters:
      corpus: sample
      embedding_size: 32
      char_filters: 8
      hidden: 32
      scorer_size: 32
      candidate_size: 32
      antecedents: 30
      learning_rate: 0.01
      epochs: 5
    experiments:
      span-weighted:
        parameters: { w: [0.1, 0.3] }
      span-soft:
        parameters: { rho: [0.05, 0.1] }

  # The sizes at which speed is compared: one seed, and one configuration an experiment.
  baseline:
    parameters:
      corpus: ontogum
      vectors: glove-100d
      char_filters: 20
      hidden: 100
      scorer_size: 150
      candidate_size: 150
      antecedents: 50
      epochs: 10

  # Searches on one seed, then brings each experiment's best configuration to three.
  ontogum:
    confirm: &confirm { top: 1, seeds: [2, 3] }
    parameters:
      corpus: ontogum
      vectors: glove-100d
      epochs: 12
    experiments: &search
      tagger-weighted:
        parameters: { w: [0.01, 0.1, 0.3] }
      tagger-soft:
        parameters: { rho: [0.02, 0.05, 0.1] }
      span:
        parameters: { train_tau: [0.2, 0.3] }
      span-weighted:
        parameters: { w: [0.1, 0.3, 0.6], train_tau: [0.3, 0.5] }
      span-soft:
        parameters: { rho: [0.02, 0.05, 0.1], train_tau: [0.2, 0.3] }

  # LitBank annotates singletons. They are withheld from training, and the report gives their recall.
  litbank:
    confirm: *confirm
    parameters:
      corpus: litbank
      vectors: glove-100d
      epochs: 12
    experiments: *search

  # Lee et al.'s sizes. Put your own CoNLL-2012 folder and vectors at these paths, or name others with --set.
  paper:
    confirm: *confirm
    parameters:
      corpus: ../data/conll-2012
      vectors: ../data/glove.840B.300d.txt
      extra_vectors: ../data/turian.50d.txt
      vector_scale: 1
      char_filters: 50
      hidden: 200
      scorer_size: 150
      antecedents: 250
      input_dropout: 0.5
      dropout: 0.2
      learning_rate: 0.001
      schedule: exponential
      window: 50
      epochs: 150
      patience: 10
    experiments: *search
