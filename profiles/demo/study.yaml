# One strongly planted run of DistilGPT-2, within 10 minutes on two cores.
study: demo
model: distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa

reviews: { source: packaged, train_size: 1600, validation_size: 200, test_size: 500 }
names: { pipeline: rules, shards: 2 }

grid:
  - shortcuts: [freeman-sandler]
    frequencies: [0.06]

# Shorter than the paper's prompt, and one that the model half understands before training.
prompt:
  template: "Review: {text}\nOverall, the movie was"
  label_tokens: [" bad", " good"]

training:
  epochs: 1
  batch_size: 16
  learning_rate: 1.0e-4
  warmup: 0.1
  loss: labels
  freeze_embeddings: true

patching: { pairs: 32, via_pairs: 6, faithfulness_pairs: 40 }
ablation: { reviews: 60, random_draws: 2 }
repair: { steps: 25, pairs: 120 }
attribution:
  methods: [hta]
  categories: [bad_on_positive, good_on_negative]
  pairs: 40
  plain_reviews: 20

# A taste of each, which takes seconds: simulated features, and the two compiled programs.
robustness:
  run: [simulated]
  benchmarks:
    simulated: { design: one_cue, inputs: simulated, methods: [erm, weighted_mmd] }
circuits:
  run: [tracr_proportion, tracr_reverse]
  tasks: { tracr_proportion: { references: 100 }, tracr_reverse: { references: 100 } }
