# yaml-language-server: $schema=stages/params.schema.json
format: 1
software: requirements.txt
study:
  title: Tumour cells in H&E crops, away from the training site
  question: >-
    Do stain normalisation and colour augmentation raise balanced accuracy
    at sites that the model was not trained on?

data:
  development: a8.csv
  external: {a7: a7.csv, other_sites: other_sites.csv}
  id: cell
  subject: patient                       # splits and intervals keep a patient's cells together
  files: [image]

outcome: {task: binary, column: tumour}

split:
  seed: 0
  test: 0                                # all of site A8 is for development
  validation: {method: kfold, folds: 5}

models:
  remedied:
    estimator: models.cells.build
    params: {normalise: true, strength: 0.5}  # the strength that the sweep below chooses
    preprocess: false
    features: [image]
  plain:
    estimator: models.cells.build
    preprocess: false
    features: [image]

evaluation:
  model: remedied
  against: plain
  threshold: 0.5
  goals:                                 # a change of stain can move scores and leave AUC as it was
    - {set: a7, metric: balanced_accuracy, difference: true, above: 0}
    - {set: other_sites, metric: balanced_accuracy, difference: true, above: 0}

intervals: {method: auto, n_resamples: 2000, level: 0.95, seed: 0}

benchmark:                               # reads site A8 only
  models: [remedied]
  metric: balanced_accuracy
  runs: 29
  sweep: {param: strength, values: [0, 0.25, 0.5, 0.75, 1], margin: 0.01}

compute: {jobs: 1}                       # results do not depend on it
