# The plan is in params.yaml. `sequester stage NAME` runs stages/NAME.py with Sequester's Python.
# Reports are kept in git, and `persist` stops DVC from showing cached results with no record.
stages:
  split:
    desc: Freeze the held-out sets, and part the features from the labels
    cmd: "sequester stage split  # needs Sequester 0.2+"
    deps:
      - stages/split.py
      - ${software}
      - data/raw
    params: [data, outcome, split]
    outs:
      - data/features: {persist: true}
      - data/labels/development
      - data/labels/test
      - data/labels/external

  train_predict:
    desc: Fit on development data and predict every set, with no held-out label
    cmd: "sequester stage train_predict  # needs Sequester 0.2+"
    deps:
      - stages/train_predict.py
      - ${software}
      - data/features
      - data/labels/development
      - models
    params: [outcome, split, models]
    outs:
      - data/models: {persist: true}
      - data/predictions

  evaluate:
    foreach: &roles
      # `inputs` holds digests of the data and of the plan's sections that bootstrap_ci does not
      # list. A held-out set's estimates name its registration, which pins the predictions.
      validation: {labels: development, inputs: predictions}
      test: {labels: test, inputs: features}
      external: {labels: external, inputs: features}
    do:
      desc: Estimate performance; a held-out set is recorded first, or stays sealed
      cmd: sequester stage evaluate ${key}
      deps:
        - stages/evaluate.py
        - ${software}
        - data/features
        - data/labels/${item.labels}
        - data/predictions
        - models
      params:
        - data
        - outcome
        - split
        - models
        - evaluation
        - intervals
        - ledger/state.json: ["${key}"]
      outs:
        - reports/${key}/estimates.json: &in_git {cache: false, persist: true}
        - reports/${key}/curves.json: *in_git
        - reports/${key}/roc.csv: *in_git
        - reports/${key}/calibration.csv: *in_git

  bootstrap_ci:
    foreach: *roles
    do:
      desc: Add intervals, comparisons and subgroups, under the same record
      cmd: sequester stage bootstrap_ci ${key}
      deps:
        - stages/bootstrap_ci.py
        - ${software}
        - data/labels/${item.labels}
        - data/${item.inputs}
        - reports/${key}/estimates.json
      params:
        - evaluation
        - intervals
        - ledger/state.json: ["${key}"]
      outs:
        - reports/${key}/results.json: *in_git
      metrics:
        - reports/${key}/metrics.json: *in_git

  benchmark:
    desc: Compare training procedures on development data, if the plan asks for it
    cmd: sequester stage benchmark
    deps:
      - stages/benchmark.py
      - ${software}
      - data/features
      - data/labels/development
      - models
    params: [outcome, models, benchmark]
    outs:
      - reports/benchmark/results.json: *in_git

  report:
    desc: Present the stored results and the trail
    cmd: sequester stage report
    deps:
      - stages/report.py
      - ${software}
      - ledger/state.json
      - reports/validation/results.json
      - reports/validation/curves.json
      - reports/test/results.json
      - reports/test/curves.json
      - reports/external/results.json
      - reports/external/curves.json
      - reports/benchmark/results.json
    params: [study, data, outcome, split, models, evaluation, intervals]
    outs:
      - reports/report.html: *in_git
      - reports/report.md: *in_git
    metrics:
      - reports/cohorts: *in_git

plots:
  - ROC:
      template: stages/curves.vl.json
      x: fpr
      y:
        reports/validation/roc.csv: tpr
        reports/test/roc.csv: tpr
        reports/external/roc.csv: tpr
      x_label: 1 - specificity
      y_label: Sensitivity
  - Calibration:
      template: stages/curves.vl.json
      x: predicted
      y:
        reports/validation/calibration.csv: observed
        reports/test/calibration.csv: observed
        reports/external/calibration.csv: observed
      x_label: Predicted probability
      y_label: Observed frequency
