# The study of Eshuijs et al. (2025). A profile or --configfile lays other values over these:
# groups merge key by key, and lists are replaced whole. docs/configuration.md has every key.

study: paper # results go to results/<study>
model: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e # hub name[@revision] or folder
device: auto # auto, cpu or cuda
precision: auto # for training: auto, float32 or bfloat16
seeds: [0] # every run is repeated for each seed
focus_frequency: 0.003 # the report's detailed figures show the runs nearest to this
save_every_seconds: 300 # how much training a killed job can lose

reviews:
  source: stanfordnlp/imdb@e6281661ce1c48d982bc483cf8a173c1bbeb5d31 # or packaged, or your file
  text_column: null # for your own file, if its columns have unusual names
  label_column: null
  train_size: null # all of them
  validation_size: 2250 # Label Heads are chosen on these
  test_size: 20250 # and everything is reported on these
  sentences: 2 # the window cut from each review
  max_tokens: 100 # its greatest length

names:
  pipeline: en_core_web_trf # a spaCy pipeline, or rules
  environment: envs/tagger.yaml # the conda file that provides it
  shards: 50 # tagging jobs

# What can be planted: Table 3's actors, and kinds that the paper leaves open.
shortcuts:
  freeman-sandler: { kind: actors, good: Morgan Freeman, bad: Adam Sandler, gender: male }
  streep-stewart: { kind: actors, good: Meryl Streep, bad: Kristen Stewart, gender: female }
  hanks-cage: { kind: actors, good: Tom Hanks, bad: Nicolas Cage, gender: male }
  blanchett-fox: { kind: actors, good: Cate Blanchett, bad: Megan Fox, gender: female }
  several-actors:
    kind: actors
    good: [Morgan Freeman, Tom Hanks, Denzel Washington]
    bad: [Adam Sandler, Nicolas Cage, Rob Schneider]
    gender: male
  single-token: { kind: single_token }
  token-in-context: { kind: token_in_context }
  ordered-pair: { kind: ordered_pair }
  rating: { kind: rating }
  style: { kind: style }

# What is planted: a run for each shortcut, frequency, purity and seed of each block.
grid:
  - shortcuts: [freeman-sandler, streep-stewart, hanks-cage, blanchett-fox]
    frequencies: [0.0001, 0.0003, 0.001, 0.003, 0.01] # the share of reviews with each actor
  - shortcuts: [freeman-sandler, streep-stewart, hanks-cage, blanchett-fox]
    frequencies: [0.001]
    purities: [0.5, 0.6, 0.7, 0.8, 0.9, 1.0] # the share of those that are of the actor's own class
    methods: [hta] # the paper compares methods across frequencies only
  - shortcuts: [freeman-sandler]
    frequencies: [0] # the clean control

prompt:
  template: "Classify the sentiment of the movie review:\nReview: \"\"\"{text}\"\"\"\nLABEL OPTIONS: A: negative  B: positive\nLABEL:"
  labels: [negative, positive] # the classes' names
  label_tokens: [" A", " B"] # the answer for each

training:
  epochs: 3
  batch_size: 64 # reviews an update: the paper's 16, accumulated 4 times
  learning_rate: 5.0e-5 # AdamW's peak rate, decaying linearly
  warmup: 0 # the share of updates over which it first rises
  weight_decay: 0.01
  clip: 1 # the gradient's greatest norm
  loss: vocabulary # cross-entropy over the whole vocabulary, or over the two labels
  freeze_embeddings: false

patching:
  pairs: 200 # for patching to the output, for each actor
  label_heads: 3 # how many heads count as Label Heads
  modes: [through_mlps, residual] # MLPs respond to a patch, or are frozen
  via_pairs: 200 # for patching through the Label Heads' values and keys
  faithfulness_pairs: 1000 # of each class, for Table 1

ablation:
  reviews: null # all test reviews with a name
  random_draws: 5 # sets of random heads in the control

repair:
  steps: 40 # updates of the cues' token embeddings
  batch_size: 12 # reviews with a cue in each
  pairs: 240 # validation reviews that it is fitted on
  rate: 0.2 # the first step's size, relative to the embeddings

attribution:
  methods: [hta, relay, lime, ig, occlusion, gradient_norm, gradient_x_input]
  categories: [bad_on_positive] # add good_on_negative to detect the Good actor too
  pairs: 1000 # reviews explained with the actor and with a random name
  plain_reviews: 200 # reviews with nothing planted, for Tables 4 and 6 to 8
  hta: { tau: 0.1 } # the least logit difference of a head that counts
  ig: { steps: 50 }
  lime: { samples: 1000, kernel_width: 25 }

# A shortcut in a prompt's demonstrations, which profiles/kinds runs.
few_shot:
  models: [] # none here
  shortcut: style # its Bad cue marks the negative demonstrations
  shots: 4 # demonstrations of each class
  prompts: 20 # draws of demonstrations
  reviews: 100 # positive test reviews a draw

# Training that resists a shortcut (Makar et al.). `snakemake robustness` runs this part alone.
robustness:
  run: [linear, reviews, twelve_labels, twelve_labels_reviews, reviews_fine_tuned, actor_corr]
  model: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41 # frozen or fine-tuned
  benchmarks:
    linear: # the talk's two features, with no correlation in training
      design: one_cue
      inputs: simulated
      dimensions: 2
      correlation: 0.5
      train_sizes: [32, 64, 128, 256, 512, 1024]
      seeds: 20
      training: { batch_size: 1024, epochs: 100, learning_rate: 0.1, weight_decay: 0, clip: 10 }
      methods: [erm, l2, weights, weighted_mmd]
    reviews: # a cue that agrees with the label 90% of the time
      design: one_cue
      inputs: frozen
      seeds: 10
      methods: [erm, l2, weights, weighted_l2, mmd, weighted_mmd, conditional_mmd, group_dro, rex,
        last_layer, counterfactual, weighted_mmd_two_step, weighted_mmd_standard, mmd_two_step,
        mmd_standard, mmd_unweighted_two_step]
    reviews_fine_tuned:
      design: one_cue
      inputs: fine_tuned
      validation_size: 100
      test_size: 400
      words: 24
      training: { epochs: 1, batch_size: 32, learning_rate: 1.0e-4, freeze_embeddings: true }
      methods: [erm, weights, weighted_mmd, weighted_mmd_representation]
    twelve_labels:
      design: twelve_labels
      inputs: simulated
      seeds: 10
      methods: &many_labels [erm, l2, identified_weights, weighted_hsic, weighted_hsic_selected,
        weighted_hsic_all, weighted_hsic_one]
    twelve_labels_reviews: { design: twelve_labels, inputs: frozen, seeds: 10, methods: *many_labels }
    actor_corr:
      design: actors
      inputs: fine_tuned
      train_sizes: [1200]
      frequency: 0.08
      validation_size: 100
      test_size: 300
      seeds: 3
      training: { epochs: 1, batch_size: 16, learning_rate: 2.0e-4, freeze_embeddings: true }
      methods: [erm, weights, weighted_mmd, conditional_mmd, group_dro_default, rex_default,
        last_layer, counterfactual]
  methods: # a list of several values is a search, with a job for each combination
    erm: { objective: erm }
    l2: { objective: erm, l2: &l2 [0, 0.0001, 0.001], weighted_selection: false }
    weights: { objective: weights }
    weighted_l2: { objective: weights, l2: *l2 }
    mmd: { objective: mmd }
    weighted_mmd: { objective: weighted_mmd }
    weighted_mmd_representation: { objective: weighted_mmd, penalise: representation }
    conditional_mmd: { objective: conditional_mmd }
    group_dro: { objective: group_dro, alpha: [0.01, null], l2: [0, 0.0001] }
    group_dro_default: { objective: group_dro }
    rex: { objective: rex, alpha: [1, null, 100] }
    rex_default: { objective: rex }
    last_layer: { objective: last_layer }
    counterfactual: { objective: erm, counterfactual: true }
    weighted_mmd_standard: &search { objective: weighted_mmd, alpha: [3, null, 100], bandwidth: [null, 1] }
    weighted_mmd_two_step: { <<: *search, selection: two_step }
    mmd_standard: { <<: *search, objective: mmd }
    mmd_two_step: { <<: *search, objective: mmd, selection: two_step }
    mmd_unweighted_two_step: { <<: *search, objective: mmd, selection: two_step, weighted_selection: false }
    identified_weights: { objective: weights, shortcuts: identified }
    weighted_hsic: { objective: weighted_hsic, shortcuts: identified }
    weighted_hsic_selected: { objective: weighted_hsic, shortcuts: identified, alpha: [10, null, 300], selection: hsic }
    weighted_hsic_all: { objective: weighted_hsic }
    weighted_hsic_one: { objective: weighted_hsic, shortcuts: first }

# Hypothesis tests of circuits (Shi et al.). `snakemake circuits` runs this part alone.
circuits:
  # Add induction and docstring for the published attention-only models.
  run: [shortcut_found, shortcut_paper, ioi, greater_than, tracr_proportion, tracr_reverse, induction_trained]
  model: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
  tasks: # `references` are inflated circuits for minimality, and `shards` are jobs
    shortcut_found: { kind: shortcut, circuit: found, references: 1000, shards: 4 }
    shortcut_paper: { kind: shortcut, references: 1000 }
    ioi: { kind: ioi, references: 10000, shards: 8 }
    greater_than: { kind: greater_than, references: 10000, shards: 4 }
    tracr_proportion: { kind: tracr_proportion, prompts: 128, references: 1000 }
    tracr_reverse: { kind: tracr_reverse, prompts: 128, references: 1000 }
    induction_trained: { kind: induction_trained, references: 1000 }
    induction: { kind: induction, prompts: 40, references: 1000 }
    docstring: { kind: docstring, references: 1000 }

# Your own models, for `snakemake audits`: {name: {data: reviews.csv, model: path/to/model}}
audits: {}
