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

  # Not in the paper: it shows whether w ranks spans better, or only shifts their scores.
  detect-span-weighted:
    parameters: { model: span, w: 0.3 }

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

  # Not in the paper: Effland and Collins's (2021) answer to partial labels. GUM's training split has 0.28 mentions a word.
  span-ratio:
    parameters: { model: span, resolver: true, train_tau: 0.3, entity_ratio: 0.25 }

report: &report
  title: Partially-supervised mention detection
  reference:
    label: Paper
    source: Miculicich and Henderson (2020)
    data: CoNLL-2012
    data_aliases: [OntoNotes]
  labels: &labels
    rho: ρ
    tau: τ
    train_tau: Train τ
    step: epoch
    dev/mention_f1: Dev mention F1
    dev/conll_f1: Dev average F1
    test/mention_f1: Mention F1
    test/conll_f1: Avg. F1
    test/detector_recall: Recall
    test/detector_precision: Precision
    test/unannotated_recall: Unannotated recall
    test/unannotated_recall_at_0.2: Unannotated recall at 0.2
  means: &means
    test/conll_f1: [test/muc_f1, test/bcub_f1, test/ceafe_f1]
  alerts: &alerts
    dev/capped_documents: dev documents where the cap on candidates bound
    test/capped_documents: test documents where the cap on candidates bound

  tables:
    - name: table1
      caption: Mention detection on the test split
      tau: 0.5
      digits: 1
      columns:
        - { metric: test/mention_recall, label: Rec., group: Ours }
        - { metric: test/mention_precision, label: Prec., group: Ours }
        - { metric: test/mention_f1, label: F1, group: Ours }
      rows:
        - { experiment: detect-tagger, label: Sequence tagging, baseline: detect-span, reference: [73.7, 77.5, 75.6] }
        - { experiment: detect-span, label: Span scoring, reference: [72.7, 79.2, 75.8] }
        - {
            experiment: detect-span-width,
            label: + span size emb.,
            baseline: detect-span,
            reference: [71.6, 80.1, 75.6],
          }
        - experiment: detect-span-attention
          label: − avg. emb. + att. emb.
          baseline: detect-span
          reference: [72.1, 78.9, 75.4]

    - &table2
      name: table2
      caption: Coreference resolution on the test split
      note: >-
        Mention scores are those of the final chains. Avg. F1 is the mean of MUC, B³ and CEAF-e.
        The paper's rows have ρ=0.1, and w=0.01 (tagging) or w=0.3 (span scoring).
      settings: [rho, w, train_tau, tau]
      digits: 1
      columns:
        - { metric: test/mention_recall, label: Rec., group: Mention }
        - { metric: test/mention_precision, label: Prec., group: Mention }
        - { metric: test/mention_f1, label: F1, group: Mention }
        - { metric: test/conll_f1, label: Avg. F1, group: Coref. }
      rows:
        - { experiment: lee2017, label: Lee et al. (2017), reference: [null, null, null, 67.2] }
        - { experiment: tagger, label: Sequence tagging, reference: [73.1, 84.9, 78.6, 59.9] }
        - { experiment: tagger-weighted, label: + wt. loss, baseline: tagger, reference: [77.3, 83.2, 80.1, 64.1] }
        - { experiment: tagger-soft, label: + soft target, baseline: tagger, reference: [74.3, 84.0, 78.8, 61.2] }
        - { experiment: span, label: Span scoring, baseline: lee2017, reference: [75.3, 88.3, 81.3, 67.0] }
        - { experiment: span-weighted, label: + wt. loss, baseline: span, reference: [76.3, 88.1, 81.8, 67.1] }
        - { experiment: span-soft, label: + soft target, baseline: span, reference: [78.4, 87.9, 82.9, 67.6] }
        - { experiment: span-ratio, label: + entity ratio, baseline: span }

    - &coreference-metrics
      name: coreference-metrics
      caption: Test F1 of the same resolvers under each coreference metric
      settings: [rho, w, train_tau, tau]
      digits: 1
      columns:
        - { metric: test/muc_f1, label: MUC }
        - { metric: test/bcub_f1, label: B³ }
        - { metric: test/ceafm_f1, label: CEAF-m }
        - { metric: test/ceafe_f1, label: CEAF-e }
        - { metric: test/blanc_f1, label: BLANC }
        - { metric: test/lea_f1, label: LEA }
      compare: []
      rows:
        - { experiment: lee2017, label: Lee et al. (2017) }
        - { experiment: tagger, label: Sequence tagging }
        - { experiment: tagger-weighted, label: + wt. loss, baseline: tagger }
        - { experiment: tagger-soft, label: + soft target, baseline: tagger }
        - { experiment: span, label: Span scoring }
        - { experiment: span-weighted, label: + wt. loss, baseline: span }
        - { experiment: span-soft, label: + soft target, baseline: span }
        - { experiment: span-ratio, label: + entity ratio, baseline: span }

    - name: unannotated
      caption: Test recall of real mentions that training never saw annotated, by the stand-alone detectors
      note: >-
        These are the withheld singletons or, for OntoGUM, the mentions that only GUM annotates; they are missing
        where the corpus has none. More candidates raise recall by themselves, so the last two columns give each
        span scorer the same number, its best 0.2 spans a word. A tagger ranks no spans and has no such figures.
      tau: 0.5
      settings: [rho, w]
      digits: 1
      columns:
        - { metric: test/candidates_per_word, label: Spans a word, group: As decoded, digits: 3 }
        - { metric: test/detector_recall, label: Annotated, group: As decoded }
        - { metric: test/unannotated_recall, label: Unannotated, group: As decoded }
        - { metric: test/recall_at_0.2, label: Annotated, group: At 0.2 spans a word }
        - { metric: test/unannotated_recall_at_0.2, label: Unannotated, group: At 0.2 spans a word }
      compare: [test/unannotated_recall, test/unannotated_recall_at_0.2]
      rows:
        - { experiment: detect-tagger, label: Sequence tagging }
        - { experiment: detect-tagger-weighted, label: + wt. loss, baseline: detect-tagger }
        - { experiment: detect-span, label: Span scoring }
        - { experiment: detect-span-soft, label: + soft target, baseline: detect-span }
        - { experiment: detect-span-weighted, label: + wt. loss, baseline: detect-span }

  figures:
    - name: figure3
      caption: "Figure 3 of the paper: test recall against the detection threshold"
      kind: thresholds
      tau: 0.5
      x_label: Threshold τ
      y: test/detector_recall
      lines:
        - { experiment: detect-span, label: Span scoring, style: dotted }
        - { experiment: detect-span-soft, label: "Span scoring, soft target", where: { rho: 0.1 }, style: solid }
        - { experiment: detect-tagger, label: Sequence tagging, style: dashed, reference: 73.7 }
        - experiment: detect-tagger-weighted
          label: Sequence tagging, wt. loss
          where: { w: 0.01 }
          style: dash-dot
          reference: 90.5

    - name: precision-recall
      caption: Test precision against recall as τ moves. A loss that only shifts the scale stays on the same curve
      kind: thresholds
      tau: 0.5
      x: test/detector_recall
      y: test/detector_precision
      lines: &detectors
        - &plain { experiment: detect-span, label: Span scoring, style: dotted }
        - &soft { experiment: detect-span-soft, label: "Span scoring, soft target", style: solid }
        - &weighted { experiment: detect-span-weighted, label: "Span scoring, wt. loss", style: dashed }
        - { experiment: detect-tagger, label: Sequence tagging, style: dashed }
        - { experiment: detect-tagger-weighted, label: "Sequence tagging, wt. loss", style: dash-dot }

    - name: equal-candidates
      caption: Test recall at an equal number of candidates
      kind: family
      tau: 0.5
      x_label: Candidates a word
      y: test/recall_at_*
      y_label: Recall
      lines: [*plain, *soft, *weighted]

    - name: equal-candidates-resolvers
      caption: Test recall at an equal number of candidates, by the detectors inside the resolvers
      kind: family
      x_label: Candidates a word
      y: test/recall_at_*
      y_label: Recall
      lines: &span-resolvers
        - { experiment: span, label: Span scoring, style: dotted }
        - { experiment: span-soft, label: "Span scoring, soft target", style: solid }
        - { experiment: span-weighted, label: "Span scoring, wt. loss", style: dashed }

    - name: unannotated-recall
      caption: Test recall of mentions that training never saw annotated
      kind: thresholds
      tau: 0.5
      x_label: Threshold τ
      y: test/unannotated_recall
      lines: *detectors

    - name: unannotated-equal-candidates
      caption: Test recall of unannotated mentions at an equal number of candidates
      kind: family
      tau: 0.5
      x_label: Candidates a word
      y: test/unannotated_recall_at_*
      y_label: Unannotated recall
      lines: [*plain, *soft, *weighted]

    - name: dev-rho
      caption: Dev score against the soft target ρ
      kind: parameter
      x: rho
      lines:
        - { experiment: span, label: "Span scoring, plain loss", style: dotted }
        - { experiment: span-soft, label: "Span scoring, soft target", style: solid }
        - { experiment: tagger, label: "Sequence tagging, plain loss", style: dashed }
        - { experiment: tagger-soft, label: "Sequence tagging, soft target", style: solid }

    - name: dev-w
      caption: Dev score against the weight w of negative examples
      kind: parameter
      x: w
      lines:
        - { experiment: span, label: "Span scoring, plain loss", style: dotted }
        - { experiment: span-weighted, label: "Span scoring, wt. loss", style: solid }
        - { experiment: tagger, label: "Sequence tagging, plain loss", style: dashed }
        - { experiment: tagger-weighted, label: "Sequence tagging, wt. loss", style: solid }

    - name: dev-tau
      caption: Dev score against the decoding threshold
      kind: thresholds
      x_label: Threshold τ
      lines: *span-resolvers

    - name: learning-detectors
      caption: Learning curves of the stand-alone detectors
      kind: steps
      tau: 0.5
      lines: *detectors

    - &learning-resolvers
      name: learning-resolvers
      caption: Learning curves of the resolvers
      kind: steps
      lines:
        - { experiment: span, label: Span scoring, style: dotted }
        - { experiment: span-soft, label: "Span scoring, soft target", style: solid }
        - { experiment: span-weighted, label: "Span scoring, wt. loss", style: dashed }
        - { experiment: tagger, label: Sequence tagging, style: dash-dot }
        - { experiment: tagger-weighted, label: "Sequence tagging, wt. loss" }
        - { experiment: tagger-soft, label: "Sequence tagging, soft target" }
        - { experiment: lee2017, label: Lee et al. (2017) }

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
      epochs: 3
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
      <<: &training { vectors: glove-100d, learning_rate: 0.003, epochs: 12, patience: 6, sample_below: 0.02 }
      corpus: ontogum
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

  # The settings that `ontogum` chose on dev, with twice the epochs: is any row there short of training?
  ontogum-long:
    seeds: [1, 2, 3]
    parameters:
      <<: *training
      corpus: ontogum
      epochs: 24
    experiments:
      tagger-weighted:
        parameters: { w: 0.3 }
      tagger-soft:
        parameters: { rho: 0.05 }
      span-soft:
        parameters: { rho: 0.05, train_tau: 0.2 }

  # Every row on a frozen encoder, with the ρ, w and train_tau that `ontogum` chose on dev.
  ontogum-encoder:
    seeds: [1, 2, 3]
    parameters: &encoder
      corpus: ontogum
      encoder: roberta-base
      antecedents_from: document
      word_match: true
      epochs: 5
      sample_below: 0.02
    experiments:
      # Each loss scales its scores differently. These thresholds stand for about the same probabilities.
      span:
        parameters: { tau: &plain-taus [0.02, 0.05, 0.1, 0.2, 0.3] }
      span-weighted:
        parameters: { tau: &weighted-taus [0.05, 0.1, 0.2, 0.3, 0.5] }
      span-soft:
        parameters: { rho: 0.05, train_tau: 0.2, tau: [0.07, 0.1, 0.15, 0.25, 0.35] }
      tagger-weighted:
        parameters: { w: 0.3 }
      tagger-soft:
        parameters: { rho: 0.05 }

  # Table 2 over all documents. Those include the dev split, so ρ, w and train_tau are not the ones that it chose: they
  # stay as in `experiments` above. Each fold chooses its epoch and τ on its own dev documents.
  ontogum-folds:
    folds: 5
    only: [lee2017, tagger, tagger-weighted, tagger-soft, span, span-weighted, span-soft, span-ratio]
    parameters:
      <<: *encoder
      epochs: 3
    experiments:
      span:
        parameters: { tau: *plain-taus }
      span-weighted:
        parameters: { tau: *weighted-taus }
      span-soft:
        parameters: { tau: [0.12, 0.15, 0.2, 0.3, 0.4] }
    report: &folds-report
      <<: *report
      tables:
        - { <<: *table2, caption: Coreference resolution on the held-out folds }
        - *coreference-metrics
      figures: [*learning-resolvers]

  # The same folds with GloVe, which is cheap enough to train until dev stops rising.
  ontogum-folds-long:
    folds: 5
    only: [lee2017, tagger, tagger-weighted, tagger-soft, span, span-weighted, span-soft, span-ratio]
    parameters: { corpus: ontogum, vectors: glove-100d, learning_rate: 0.003, epochs: 30, beam: 1 }
    report: *folds-report

  # Our best resolver: the best row of `ontogum-encoder` on a larger encoder, with what helps the detectors of Table 1.
  best:
    only: span-weighted
    seeds: [1, 2, 3]
    parameters:
      <<: *encoder
      encoder: FacebookAI/roberta-large
      speaker_names: true
      width_embedding: true
      max_width: 30
      candidate_size: 200
      epochs: 20
      learning_rate: 0.001
      weight_decay: 0.1
      input_dropout: 0.5
      averaging: 0.7
      link_to: entity
    experiments:
      span-weighted:
        # The detector learns its training documents by heart, so only a low τ shows the resolver wrong candidates.
        parameters: { train_tau: 0.005, candidates_per_word: 0.35, tau: [0.002, 0.005, 0.01, 0.02, 0.05, 0.1] }
    report: &best-report
      title: The best resolver
      labels: *labels
      means: *means
      alerts: *alerts
      tables:
        - name: best
          caption: The resolver that dev chose
          settings: [w, train_tau, tau]
          digits: 1
          columns:
            - { metric: dev/conll_f1, label: Avg. F1, group: Dev }
            - { metric: test/mention_f1, label: Mention F1, group: Test }
            - { metric: test/muc_f1, label: MUC, group: Test }
            - { metric: test/bcub_f1, label: B³, group: Test }
            - { metric: test/ceafe_f1, label: CEAF-e, group: Test }
            - { metric: test/conll_f1, label: Avg. F1, group: Test }
          rows:
            - { experiment: span-weighted, label: "Span scoring, wt. loss" }

  # The same row on LitBank, with the smaller encoder and less training.
  best-litbank:
    only: span-weighted
    seeds: [1, 2, 3]
    parameters:
      <<: *encoder
      corpus: litbank
      epochs: 8
      width_embedding: true
      max_width: 30
    experiments:
      span-weighted:
        parameters: { tau: *weighted-taus }
    report: *best-report

  # LitBank annotates singletons. They are withheld from training, and the report gives their recall.
  litbank:
    confirm: *confirm
    parameters:
      <<: *training
      corpus: litbank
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
