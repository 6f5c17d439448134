# en_core_web_trf, whose pins cannot live beside the study's libraries. The workflow builds this
# on the submit node when names.pipeline needs it.
channels: [conda-forge]
dependencies:
  - python=3.11
  - spacy=3.8
  - spacy-model-en_core_web_trf=3.8.0
  - pytorch-cpu
  # The model's package omits click, and does not load under a newer srsly.
  - click
  - srsly=2.5.1
  - pip
  - pip:
      - gender-guesser==0.4.0
      - polars==2.2.0
