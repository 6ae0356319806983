import pandas as pd
import pytest

from support.studies import StudyFolder, simulated

SCORE = ("--label", "y", "--positive", "yes", "--score", "a")


def test_score_refuses_a_raw_table_with_held_out_cases(built):
    refusal = built.sequester("score", "data/raw/main.csv", *SCORE, expect=1).text
    assert "60 cases of the held-out set test" in refusal and "AUC" not in refusal


def test_score_refuses_it_from_outside_the_study_too(built, tmp_path):
    path = built / "data/raw/north.csv"
    assert "north" in StudyFolder(tmp_path).sequester("score", path, *SCORE, expect=1).text


@pytest.mark.parametrize(
    "extract",
    [
        lambda table: table.drop(columns="id"),
        lambda table: table[["id", "a", "y"]],
        lambda table: pd.DataFrame(
            {"case": table["id"], "a": table["b"], "y": table["y"].replace("no", "healthy")}
        ),
    ],
    ids=["without ids", "ids and labels", "recoded"],
)
def test_score_refuses_an_extract_of_held_out_cases(built, extract):
    extract(built.table("north.csv")).to_csv(built / "loose.csv", index=False)
    assert (
        "80 cases of the held-out set north"
        in built.sequester("score", "loose.csv", *SCORE, expect=1).text
    )


def test_score_takes_development_cases_and_unrelated_ones_that_share_ids(built):
    table = built.table("main.csv")
    table[table["id"].isin(built.ids("development"))].to_csv(built / "ours.csv", index=False)
    simulated(1200, seed=21).to_csv(built / "unrelated.csv", index=False)
    for file in ("ours.csv", "unrelated.csv"):
        assert "auc" in built.sequester("score", file, *SCORE, "--resamples", 100).text.lower()
