"""What a developer can learn of the held-out cases. Each attack also runs with no vault."""

import base64
import hashlib
import itertools

import numpy as np
import pandas as pd
import pytest

from sequester.study.sets.splits import Subjects
from sequester.trail.records.rows import short_digests
from support.studies import simulated
from support.teams import BINARY, Team


def marked_cases():
    """Cases whose outcome and whose feature `a` are found nowhere else, by their many digits."""
    rng = np.random.default_rng(3)
    a = rng.normal(size=200)
    digits = {"a": a, "y": 50 + 5 * a + rng.normal(size=200)}
    columns = {name: [f"{value:.8f}7" for value in values] for name, values in digits.items()}
    return pd.DataFrame({"id": rng.permutation(200) + 1, **columns})


@pytest.mark.parametrize(
    ("withhold", "found"), [(None, {"a", "y"}), ("labels", {"a"}), ("all", set())]
)
def test_no_withheld_cell_is_within_the_developers_reach(tmp_path, withhold, found):
    cases = marked_cases()
    flags = ("--data", "cases.csv", "--id", "id", "--label", "y", "--task", "regression")
    flags += ("--withhold", withhold) if withhold else ()
    team = Team.start(tmp_path, *flags, tables={"cases.csv": cases}, vault=bool(withhold))
    team.register()
    if withhold:
        sound = team.held_out()
        # The reader's own message for this slip quotes the cell.
        team.hold_out(pd.concat([sound, sound.head(1).assign(id=sound["y"][0])] * 2))
        assert "private/logs" in team.look("--run-model", expect=1)
        team.hold_out(sound)
        team.look("--run-model")
    assert team.hand_back(report=True)["n"] == 60
    team.developer.sequester("verify")
    team.developer.sequester("export", "study.zip", "--no-pdf")
    team.developer.push()

    held_out = cases[~cases["id"].astype(str).isin(team.developer.ids("development"))]
    reach = team.within_reach()
    counts = {name: sum(cell in reach for cell in held_out[name]) for name in ("a", "y")}
    assert counts == {name: 60 if name in found else 0 for name in counts}


@pytest.fixture(scope="module", params=[False, True], ids=["no vault", "vault"])
def attacked(request, tmp_path_factory):
    """A team after a look, with the true labels by id. `few` is a cohort of 14 cases."""
    tables = {"cases.csv": simulated(1200, seed=4), "few.csv": simulated(14, seed=5, first_id=5001)}
    flags = ("--data", "cases.csv", "--external", "few=few.csv", "--test", "0.08", *BINARY)
    team = Team.start(tmp_path_factory.mktemp("team"), *flags, tables=tables, vault=request.param)
    team.register()
    if request.param:
        team.look()
    team.hand_back()
    labels = pd.concat(tables.values()).astype({"id": str}).set_index("id")["y"]
    return team.developer, labels, request.param


def freeze_of(study, name):
    return next(entry["body"] for entry in study.entries("freeze") if entry["body"]["set"] == name)


def test_guessing_a_rows_digest(attacked):
    study, labels, has_vault = attacked
    (stored,) = freeze_of(study, "test")["cases"]["contents"]
    digests = base64.b64decode(stored["digests"])
    rows = pd.read_parquet(study / "data/features/test.parquet").to_dict("records")
    right = 0
    for position, row in enumerate(rows):
        matching = [
            label
            for label in ("yes", "no")
            if digests[8 * position :].startswith(row_digest(row | {"y": label}, stored["columns"]))
        ]
        right += matching == [labels[row["id"]]]
    assert right == (0 if has_vault else len(rows))


def row_digest(row, columns):
    from sequester.tables import canonical

    cells = canonical(pd.Series([row[name] for name in columns], dtype="string[pyarrow]"))
    return hashlib.sha256("\x1f".join(cells).encode()).digest()[:8]


def test_guessing_the_outcome_columns_digest(attacked):
    from sequester.tables import canonical

    study, labels, has_vault = attacked
    digest = freeze_of(study, "few")["columns"]["y"]
    spelled = dict(
        zip(
            ("yes", "no"), canonical(pd.Series(["yes", "no"], dtype="string[pyarrow]")), strict=True
        )
    )
    found = []
    for guess in itertools.product(spelled, repeat=14):
        cells = [spelled[label].encode() for label in guess]
        lengths = b"".join(len(cell).to_bytes(8, "little") for cell in cells)
        if hashlib.sha256(lengths + b"".join(cells)).hexdigest() == digest:
            found.append(list(guess))
    assert found == ([] if has_vault else [labels[study.ids("few")].tolist()])


def test_guessing_from_who_was_drawn(attacked):
    """A class gives the test set its lowest hashes, so one beyond its cut is the other's."""
    study, labels, has_vault = attacked
    subjects = Subjects(short_digests(labels.index), np.zeros(len(labels), dtype=np.int64))
    hashes = pd.Series(subjects.hashes("test 0")[subjects.of_row], labels.index)
    development, test = study.ids("development"), study.ids("test")
    cuts = hashes[development].groupby(labels[development]).min()
    guessed = [case for case in test if hashes[case] > cuts.min()]
    right = (labels[guessed] == cuts.idxmax()).mean()
    if has_vault:
        assert len(guessed) > 80 and 0.35 < right < 0.65
    else:
        assert len(guessed) >= 3 and right == 1


def test_reading_the_steps_of_the_roc_curve(attacked):
    study, labels, has_vault = attacked
    counts = study.results("test")["test"]["counts"]
    roc = pd.DataFrame(study.json("reports/test/curves.json")["sets"]["test"]["roc"])
    steps = (
        roc.diff().dropna() * pd.Series({"tpr": counts["events"], "fpr": counts["non_events"]})
    ).round()
    scores = pd.read_parquet(study / "data/predictions/logistic/test.parquet")
    ranked = labels[scores.sort_values("score", ascending=False)["id"]]
    if has_vault:
        sizes = steps.sum(axis=1).astype(int)
        groups = np.repeat(np.arange(len(sizes)), sizes)
        assert sizes.min() >= 10
        assert (ranked == "yes").groupby(groups).sum().tolist() == steps["tpr"].tolist()
    else:
        assert np.where(steps["tpr"] == 1, "yes", "no").tolist() == ranked.tolist()


def test_the_custodian_is_warned_of_what_gives_the_outcome_away(tmp_path):
    cases = simulated(300, seed=1).sort_values("y").assign(id=range(1, 301))
    cases["treated"] = (cases["y"] == "yes").astype(int)
    cases["scan"] = [
        f"{'ill' if y == 'yes' else 'well'}/{k % 300}.txt"
        for k, y in zip(range(0, 2100, 7), cases["y"], strict=True)
    ]
    for number, path in enumerate(cases["scan"]):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(str(number))
    team = Team.start(tmp_path, "--files", "scan", "--features", "a,b", tables={"cases.csv": cases})
    warned = [line for line in team.init_said.splitlines() if "In test, the column" in line]
    assert [line.split("'")[1] for line in warned] == ["treated", "id", "scan"]
    assert "its folder" in warned[2]


def test_a_patients_two_rows_do_not_make_their_id_look_telling(tmp_path):
    cases = simulated(200, seed=1).assign(patient=lambda rows: (rows["id"] - 1) // 2)
    cases["y"] = cases.groupby("patient")["y"].transform("first")
    team = Team.start(tmp_path, "--subject", "patient", tables={"cases.csv": cases})
    assert "gives the outcome away" not in team.init_said
    assert "--withhold all" in team.init_said


def test_released_rows_are_in_the_order_of_their_ids_with_no_row_numbers(tmp_path):
    cases = simulated(300, seed=1).sort_values("y").reset_index(drop=True)
    team = Team.start(tmp_path, tables={"cases.csv": cases.reset_index(names="")})
    assert "gives the outcome away" not in team.init_said
    for name, last in (("cases.csv", ["y"]), ("released/test.csv", [])):
        table = team.developer.table(name)
        assert table.columns.tolist() == ["id", "a", "b", "noise", "sex", *last]
        assert table["id"].is_monotonic_increasing


def test_a_table_of_predictions_is_released_in_the_order_of_its_ids(tmp_path):
    cases = simulated(200, seed=1)
    scores = cases.sort_values("y").eval("p = 1 / (1 + exp(-a))")[["id", "p"]]
    tables = {"cases.csv": cases, "scores.csv": scores}
    team = Team.start(tmp_path, "--predictions", "scores.csv", "--score", "p", tables=tables)
    (path,) = (team.developer / "models").glob("*.csv")
    assert pd.read_csv(path, dtype=str)["id"].tolist() == sorted(cases["id"].astype(str))


def test_a_new_column_is_not_released_unasked(registered):
    custodian, table = registered.custodian, registered.held_out()
    registered.hold_out(table.assign(treated=table["y"].eq("yes").astype(int)))
    registered.hold_out(simulated(80, seed=7, first_id=1001), "north")
    custodian.change_plan({"data.external": {"north": "north.csv"}})
    flags = ("--vault", registered.vault, "--reason", "Enrolled")
    said = custodian.sequester("freeze", "north", "test", *flags, "--dry-run").text
    assert "would join its freeze" in said and "the column 'treated'" in said
    assert registered.in_vault("registration") == set()
    assert "1 new column" in custodian.sequester("freeze", "north", *flags, expect=1).text
    assert "treated" not in custodian.table("released/test.csv")
