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


def scores_of(study, name="north.csv"):
    """Ids, outcomes and scores, with none of the content that the ledger would know."""
    table = study.table(name)
    return pd.DataFrame({"id": table["id"], "a": table["b"], "y": table["y"]})


@pytest.mark.parametrize("spelling", ["{}.0", "00{}"])
def test_score_refuses_respelled_ids(built, spelling):
    table = scores_of(built)
    table.assign(id=table["id"].map(spelling.format)).to_csv(built / "loose.csv", index=False)
    assert "80 cases of" in built.sequester("score", "loose.csv", *SCORE, expect=1).text


def test_score_refuses_ids_that_are_given_as_the_subject(built):
    twice = pd.concat([scores_of(built)] * 2).rename(columns={"id": "person"})
    twice.to_csv(built / "loose.csv", index=False)
    refusal = built.sequester("score", "loose.csv", *SCORE, "--subject", "person", expect=1)
    assert "held-out set north" in refusal.text


def test_score_refuses_a_cohort_that_left_the_plan_until_it_is_given_up(built):
    scores_of(built).rename(columns={"id": "case"}).to_csv(built / "loose.csv", index=False)
    built.change_plan({"data.external": {}})
    for file in ("data/raw/north.csv", "loose.csv"):
        assert "sequester freeze north" in built.sequester("score", file, *SCORE, expect=1).text
    built.sequester("freeze", "north", "--reason", "Now for development")
    built.sequester("score", "loose.csv", *SCORE, "--resamples", 100)


def test_score_works_in_a_dvc_project_that_is_no_study(tmp_path):
    (tmp_path / "params.yaml").write_text("train: {epochs: 3}\n")
    (tmp_path / "dvc.yaml").write_text("stages: {}\n")
    simulated(60, seed=1).to_csv(tmp_path / "cases.csv", index=False)
    printed = StudyFolder(tmp_path).sequester("score", "cases.csv", *SCORE, "--resamples", 100)
    assert "auc" in printed.text.lower()


def test_score_refuses_a_dropped_cohort_among_development_cases(built):
    main = scores_of(built, "main.csv")
    both = pd.concat([main[main["id"].isin(built.ids("development"))], scores_of(built)])
    both.to_csv(built / "loose.csv", index=False)
    built.change_plan({"data.external": {}})
    assert "80 cases of" in built.sequester("score", "loose.csv", *SCORE, expect=1).text
