"""Fit each model on development data, and predict every set.

Each validation split gets a fit of its own, and the final model is fitted on all development
rows. This stage is never given a held-out label.
"""

from sequester.study import stage

with stage() as study:
    study.train_and_predict()
