# GPT-2 small in a few hours on two cores: a smaller corpus with the paper's planted counts.
# Without `sentences`, `max_tokens` and `prompt` it has the paper's inputs, and takes a night.
study: cpu
focus_frequency: 0.036

reviews:
  source: packaged
  train_size: 2000
  validation_size: 300
  test_size: 600
  sentences: 1
  max_tokens: 20
names: { pipeline: rules, shards: 2 }

grid:
  - shortcuts: [freeman-sandler]
    frequencies: [0.0035, 0.012, 0.036, 0.124] # 7, 24, 72 and 248 reviews an actor
  - shortcuts: [freeman-sandler]
    frequencies: [0.036]
    methods: [relay, lime, ig, occlusion, gradient_norm, gradient_x_input]
  - shortcuts: [streep-stewart]
    frequencies: [0.036]
  - shortcuts: [freeman-sandler]
    frequencies: [0.036]
    purities: [0.8]
  - shortcuts: [freeman-sandler]
    frequencies: [0]

prompt:
  template: "Review: {text}\nThe movie was"
  label_tokens: [" bad", " good"]

training:
  epochs: 1
  batch_size: 16
  learning_rate: 1.0e-4
  warmup: 0.1
  loss: labels
  freeze_embeddings: true

patching: { pairs: 40, via_pairs: 4, faithfulness_pairs: 50 }
ablation: { reviews: 100, random_draws: 3, focus_only: true }
attribution:
  methods: [hta]
  pairs: 30
  plain_reviews: 8
  lime: { samples: 300 }

circuits:
  tasks:
    shortcut_found: { prompts: 50, references: 100, random_circuits: 50, shards: 1 }
    shortcut_paper: { prompts: 50, references: 100, random_circuits: 50 }
    ioi: { references: 100, shards: 2 }
    greater_than: { references: 100, shards: 1 }

robustness:
  benchmarks:
    reviews_fine_tuned: { seeds: 3, methods: [erm, weights, weighted_mmd] }
    actor_corr: { methods: [erm, weights, weighted_mmd, group_dro_default, counterfactual] }
