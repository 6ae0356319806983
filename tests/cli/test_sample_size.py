import json

import pytest

from sequester.cli.main import main


@pytest.fixture
def ask(capsys):
    def run(words, code=0):
        with pytest.raises(SystemExit) as stop:
            main(["sample-size", *words.split()])
        assert stop.value.code == code
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("spread --n 100 --expected 0.9", {"low": 0.84, "high": 0.95}),
        ("width --metric auc --expected 0.8 --width 0.1 --prevalence 0.018", {"n": 4252}),
        ("goal --metric sensitivity --expected 0.9 --above 0.8 --prevalence 0.5", {"events": 112}),
        ("runs --beta 0.2", {"runs": 17}),
    ],
)
def test_each_question_is_answered_in_json_and_in_words(ask, words, expected):
    answer = json.loads(ask(f"{words} --json").out)
    assert {key: answer[key] for key in expected} == expected
    text = ask(words).out
    assert all(f"{value:,}" in text for value in expected.values())


def test_validation_lists_each_criterion_and_warns_of_a_mismatch(ask):
    shown = ask("validation --prevalence 0.018 --auc 0.8 --oe-width 1 --linear-predictor -5 2.5")
    assert ["oe_ratio", "1.0", "906"] in [line.split() for line in shown.out.splitlines()]
    assert "4,554 cases" in shown.out
    assert "prevalence of 0.052" in shown.err


def test_the_json_records_the_defaults_that_were_used(ask):
    settings = json.loads(ask("runs --json").out)["settings"]
    assert settings == {"meaningful": 0.75, "alpha": 0.05, "beta": 0.05}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("width --metric auc", "needs --expected, --width"),
        ("runs --power 0.9", "no use for --power"),
        ("spread --n 100 --expected nan", "between 0 and 1"),
    ],
)
def test_a_missing_idle_or_wrong_option_is_bad_usage(ask, words, message):
    assert message in ask(words, code=2).err
