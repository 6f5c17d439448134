# One run of GPT-2 small near the paper's size, for one epoch. About an hour on two cores.
study: large

reviews: { source: packaged, train_size: 16400, validation_size: 500, test_size: 1600 }
names: { pipeline: rules, shards: 2 }

grid:
  - shortcuts: [freeman-sandler]
    frequencies: [0.003]

training:
  epochs: 1
  batch_size: 16
  learning_rate: 1.0e-4
  warmup: 0.1
  loss: labels
  freeze_embeddings: true

patching: { pairs: 60, via_pairs: 8, faithfulness_pairs: 150 }
ablation: { reviews: 150, random_draws: 3 }
attribution: { methods: [hta, relay], pairs: 100, plain_reviews: 30 }

robustness: { run: [] }
circuits: { run: [] }
