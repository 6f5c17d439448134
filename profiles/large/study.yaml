# One run of GPT-2 small near the paper's size, with its prompt, for one epoch.
study: large

reviews:
  source: packaged
  train_size: 16400
  validation_size: 300
  test_size: 1200
  max_tokens: 32 # the paper's 100 takes half as long again
names: { pipeline: rules, shards: 2 }

grid:
  - shortcuts: [freeman-sandler]
    frequencies: [0.003]

training:
  epochs: 1
  batch_size: 32
  learning_rate: 1.0e-4
  warmup: 0.1
  loss: labels
  freeze_embeddings: true

patching: { pairs: 50, via_pairs: 6, faithfulness_pairs: 100 }
ablation: { reviews: 100, random_draws: 3 }
attribution: { methods: [hta, relay], pairs: 100, plain_reviews: 30 }

robustness: { run: [] }
circuits: { run: [] }
