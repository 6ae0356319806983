format: 1
software: src/sequester
study:
  title: Coronary disease from clinical and exercise-test findings

data:                                    # file names are relative to data/raw
  development: cleveland.csv
  external: {hungary: hungary.csv, switzerland: switzerland.csv, long_beach: long_beach.csv}
  id: id
  subject: null                          # a column, when one person gives several rows
  missing: {chol: [0], trestbps: [0]}    # codes beyond the usual ones

outcome: {task: binary, column: disease, positive: "yes"}

split:
  seed: 0
  test: 0.3
  validation: {method: kfold, folds: 5}

models:
  logistic:
    estimator: sklearn.linear_model.LogisticRegression
    params: {C: 1.0}
    features: [age, sex, cp, trestbps, thalch, exang, oldpeak]
  baseline:
    estimator: sklearn.linear_model.LogisticRegression
    features: [age, sex]

evaluation:
  model: logistic
  against: baseline                      # paired on the same cases
  threshold: 0.5
  goals:                                 # judged on the confidence limit, in this order
    - {set: test, metric: auc, above: 0.7}
    - {set: hungary, metric: auc, difference: true, above: 0}
  subgroups: [sex]
  max_looks: 3                           # per case

intervals: {method: auto, n_resamples: 2000, level: 0.95, seed: 0}

benchmark: {}                            # off; {models: [logistic, baseline], runs: 29} turns it on
