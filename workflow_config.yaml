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

# Your own models, for `snakemake audits`: {name: {data: reviews.csv, model: path/to/model}}
audits: {}
