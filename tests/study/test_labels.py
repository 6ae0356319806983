"""Held-out labels open only for a recorded attempt, and the daily commands need none."""

import json
import shutil

import pytest

from sequester.errors import RefusedError
from sequester.study.labels.store import LabelStore
from sequester.study.sets.store import StoredSets
from sequester.study.study import Study


def test_diff_register_and_status_work_with_no_held_out_label_at_hand(built):
    built.change_plan({"models.logistic.params.C": 0.001})
    built.build()
    built.commit("Shrink")
    for folder in ("raw", "labels/test", "labels/external"):
        shutil.rmtree(built / "data" / folder)
    built.sequester("register", "test")
    assert built.status()["test"]["state"] == "open"

    built.change_plan({"models.logistic.params.C": 10})
    printed = built.sequester("diff", "HEAD", "--json").text
    changes = json.loads(printed[printed.index("{\n") :])
    assert changes["head"]["predictions"] == "rebuilt in a temporary copy"


def test_the_store_refuses_an_attempt_that_is_not_recorded(built):
    study = Study(built.root)
    draft = study.ledger.draft("attempt", {"set": "test"})
    with pytest.raises(RefusedError, match="only for an attempt that the ledger holds"):
        LabelStore(StoredSets(study)).open(draft)
