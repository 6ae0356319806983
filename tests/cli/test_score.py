import json

import pytest

from sequester.cli.main import main

BINARY = "y,s,old\n1,.5,.1\n1,.5,.2\n1,.9,.6\n0,.5,.5\n0,.1,.7\n"
SURVIVAL = "t,e,risk,p,old\n2,1,9,.9,1\n4,1,5,.5,2\n6,1,7,.7,3\n8,0,1,.1,4\n"
CLASSES = "y,p_c,p_b,p_a\na,.1,.2,.7\na,.2,.3,.5\nb,.1,.7,.2\nb,.5,.4,.1\n"


@pytest.fixture
def score(tmp_path, monkeypatch, capsys):
    """Run the command on a table, outside any study, and return its exit code and its output."""
    monkeypatch.chdir(tmp_path)

    def run(table, flags):
        (tmp_path / "data.csv").write_text(table, encoding="utf-8")
        with pytest.raises(SystemExit) as stop:
            main(["score", "data.csv", *flags.split()])
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return run


@pytest.fixture
def result(score):
    def run(table, flags):
        code, printed = score(table, f"--interval none {flags} --json")
        assert code == 0, printed
        return json.loads(printed)

    return run


def estimate(part, name, key="metrics"):
    return pytest.approx(part[key][name]["estimate"])


def test_the_positive_class_is_named_and_never_guessed(score, result):
    table = "y,s\ncancer,.9\ncancer,.7\nCancer,.4\nhealthy,.6\nhealthy,.2\nhealthy,.1\n"
    assert estimate(result(table, "--label y --score s --positive cancer"), "auc") == 8 / 9
    code, printed = score(table, "--label y --score s")
    assert code == 2
    assert "Set --positive" in printed


def test_a_score_on_the_threshold_is_positive(result):
    found = result(BINARY, "--label y --score s --threshold 0.5")
    assert found["n"] == 5
    assert estimate(found, "sensitivity") == 1
    assert estimate(found, "specificity") == 1 / 2
    assert estimate(found, "auc") == 5 / 6


def test_a_second_model_is_compared_at_its_own_threshold(result):
    found = result(
        BINARY, "--label y --score s --against old --threshold .5 --against-threshold .2"
    )
    assert estimate(found, "auc", "difference") == 5 / 6 - 1 / 6
    assert estimate(found, "sensitivity", "difference") == 1 - 2 / 3


def test_each_subgroup_has_its_own_value_under_its_own_name(result):
    rows = ["NA,0,.1", "NA,0,.2", "NA,1,.8", "NA,1,.9", "01,0,.8", "01,0,.9", "01,1,.1", "01,1,.2"]
    found = result("\n".join(["g,y,s", *rows]), "--label y --score s --subgroup g")
    groups = found["subgroups"]["g"]
    assert {name: estimate(part, "auc") for name, part in groups.items()} == {"NA": 1, "01": 0}


def test_missing_predictions_are_counted_with_a_worst_case(result):
    table = "y,s\n0,.1\n0,.2\n1,.8\n1,.9\n1,\n1,-9\n"
    found = result(table, "--label y --score s --threshold .5 --missing s=-9")
    assert found["counts"]["unscored"] == 2
    assert estimate(found["worst_case"], "sensitivity") == 1 / 2


def test_classes_are_matched_to_columns_by_name(result):
    found = result(CLASSES, "--label y --probabilities p_")
    assert estimate(found, "balanced_accuracy") == 0.75
    assert found["confusion"]["classes"] == ["a", "b", "c"]


def test_a_class_may_be_called_na_and_prefixes_may_overlap(result):
    table = (
        "p_y,P_NA,p_long_covid,p_old_na,p_old_long_covid\nNA,.9,.1,.2,.8\nLong covid,.2,.8,.3,.7\n"
    )
    found = result(table, "--label p_y --probabilities p_ --against p_old_")
    assert found["confusion"] == {"classes": ["Long covid", "NA"], "matrix": [[1, 0], [0, 1]]}
    assert estimate(found, "accuracy", "difference") == 0.5


def test_a_higher_survival_score_is_riskier(result):
    found = result(SURVIVAL, "--time t --event e --score risk --against old")
    assert estimate(found, "c_index") == 5 / 6
    assert estimate(found, "c_index", "difference") == 5 / 6


def test_survival_probabilities_are_judged_at_the_horizon(result):
    found = result(SURVIVAL, "--time t --event e --probability p --horizon 5")
    assert estimate(found, "brier") == (0.1**2 + 0.5**2 + 0.7**2 + 0.1**2) / 4


def test_the_text_shows_fractions_methods_and_reasons(score):
    table = "y,s\n" + "1,.9\n" * 12
    flags = "--label y --score s --threshold .5 --interval wilson --metric sensitivity,auc"
    code, printed = score(table, flags)
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert code == 0
    assert any(line.startswith("sensitivity 1.000 0.758 to 1.000 12/12 wilson") for line in lines)
    assert any(line.startswith("auc undefined [") for line in lines)


@pytest.mark.parametrize(
    ("table", "flags", "expected"),
    [
        (
            BINARY,
            "--label y --score s --against old --threshold .5 --subgroup y",
            "auc 0.167 0.667",
        ),
        (CLASSES, "--label y --probabilities p_", "b 0 1 1"),
        (SURVIVAL, "--time t --event e --score risk", "c_index 0.833"),
    ],
    ids=["binary", "multiclass", "survival"],
)
def test_each_task_prints_its_tables(score, table, flags, expected):
    code, printed = score(table, f"{flags} --interval none")
    assert code == 0
    assert expected in " ".join(printed.split())


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (BINARY, "--label y", "--label and --score (binary)"),
        (BINARY, "--label y --score ss", "no column 'ss', which --score names. Did you mean 's'?"),
        (BINARY, "--label y --score s --horizon 3", "--horizon does not go with"),
        (BINARY, "--label y --score s --threshold nan", "give a finite number"),
        (BINARY, "--label y --score s --id old --level 95", "between 0 and 1"),
        (BINARY, "--label y --score s --id s", "holds '.5' in rows 2, 3, 5"),
        (BINARY, "--label y --score s --metric auroc", "Did you mean 'auc'?"),
        (BINARY + "1,high,.1\n", "--label y --score s", "row 7, column 's' holds 'high'"),
        ("y;s\n1;1.234\n", "--label y --score s", "Set --decimal"),
        (CLASSES + "d,.1,.1,.8\n", "--label y --probabilities p_", "row 6, column 'y' holds 'd'"),
        (CLASSES + "a,.1,.1,.1\n", "--label y --probabilities p_", "row 6: the probabilities"),
        (SURVIVAL, "--time t --event e --probability p", "--probability needs --horizon"),
        (SURVIVAL, "--time t --event e --probability risk --horizon 5", "from 0 to 1"),
        (SURVIVAL + "-1,1,1,1,1\n", "--time t --event e --score risk", "row 6, column 't'"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(score, table, flags, message):
    code, printed = score(table, flags)
    assert code == 2
    assert message in printed


@pytest.mark.parametrize(
    ("written", "sensitivity"), [("0.699999988", 1), ("0.699999988079071", 1), ("0.6999999", 0)]
)
def test_a_float32_score_in_a_file_meets_the_threshold_it_stood_for(result, written, sensitivity):
    found = result(f"y,s\n1,{written}\n0,0.1\n", "--label y --score s --threshold 0.7")
    assert estimate(found, "sensitivity") == sensitivity


def test_html_writes_a_page_beside_the_usual_output(score, tmp_path):
    code, printed = score(BINARY, "--label y --score s --against old --html out/page.html")
    page = (tmp_path / "out/page.html").read_text()
    assert code == 0 and "0.833" in printed and "The report is out/page.html" in printed
    assert "0.833" in page and "ROC curve" in page and "belong to no study" in page
    assert str(tmp_path) not in page


@pytest.mark.parametrize(
    ("name", "said"), [("data.csv", "ends in .html"), ("data.csv/page.html", "Cannot write")]
)
def test_html_never_replaces_a_table(score, tmp_path, name, said):
    code, printed = score(BINARY, f"--label y --score s --html {name}")
    assert code == 2 and said in printed
    assert (tmp_path / "data.csv").read_text() == BINARY
