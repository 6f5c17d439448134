# Every kind of shortcut under every attribution method, on one-sentence windows. About an hour on
# two cores.
study: kinds
model: distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa

reviews:
  source: packaged
  train_size: 1600
  validation_size: 300
  test_size: 300
  sentences: 1
  max_tokens: 20
names: { pipeline: rules, shards: 1 }

grid:
  - shortcuts: [freeman-sandler, several-actors, single-token, rating, style]
    frequencies: [0.08]
  # The model must tell these cues from their own words scattered alone, which takes more examples.
  - shortcuts: [token-in-context, ordered-pair]
    frequencies: [0.2]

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

patching: { pairs: 30, modes: [through_mlps], via_pairs: 4, faithfulness_pairs: 20 }
ablation: { reviews: 30, random_draws: 1 }
attribution:
  pairs: 30
  plain_reviews: 6
  lime: { samples: 300 }

few_shot:
  models:
    - distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa
    - openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
    - HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
  prompts: 8
  reviews: 16
