"""Whatever a model's commands or parameters name is pinned, or refused."""

import json
import os
import subprocess
import sys
import tempfile

import pandas as pd
import pytest

from sequester.errors import InputError
from sequester.study.models.commands import as_one_word
from sequester.study.models.input_digests import input_digest
from sequester.study.models.used_files import user_files, user_files_as_released
from sequester.study.study import Study
from support.studies import small_study

FILES = (
    *("models/predict.py", "models/w.bin", "models/.cache/w.bin", "models/net/a.bin"),
    *("../weights.joblib", "../my weights/w.bin", "tools/run", "src/mine/__main__.py", "run.log"),
)


@pytest.fixture
def study(tmp_path):
    study = small_study(tmp_path / "study")
    for name in FILES:
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).write_text(name)
    return study


def pinned(study, model):
    study.change_plan({"models.logistic": model})
    return user_files(Study(study.root), "logistic")


def command(words, **keys):
    return {"predict": f"{words} {{features}} {{out}}", "files": ["predict.py"], **keys}


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("python models/predict.py ../weights.joblib", "weights.joblib"),
        ("python models/predict.py --weights=../weights.joblib", "weights.joblib"),
        ("python models/predict.py '../my weights/w.bin'", "my weights/w.bin"),
        (r"python models/predict.py ../my\ weights", "my weights"),
        ("python models/predict.py ~/weights.joblib", "weights.joblib"),
        ("python models/predict.py $HOME/*.joblib", "weights.joblib"),
        ("python models/predict.py models/../../weights.joblib", "weights.joblib"),
        ("WEIGHTS=../weights.joblib python models/predict.py", "weights.joblib"),
        ("""python -c "load('../weights.joblib')" """, "weights.joblib"),
        ("python models/predict.py <../weights.joblib", "weights.joblib"),
        ("cd models && python predict.py ../../weights.joblib", "weights.joblib"),
        ("python models/predict.py data/raw/north.csv", "data/raw/north.csv"),
        ("PYTHONPATH=.:src python models/predict.py", "src"),
        ("python -m src.mine", "src/mine/__main__.py"),
        ("tools/run", "tools/run"),
    ],
)
def test_a_path_outside_the_models_folder_is_refused(study, monkeypatch, words, named):
    monkeypatch.setenv("HOME", str(study.root.parent))
    with pytest.raises(InputError, match=f"predict names .*{named}, where a change would go"):
        pinned(study, command(words))


@pytest.mark.parametrize(
    "words",
    [
        f"{sys.executable} models/predict.py",
        "/usr/bin/env PYTHONPATH=.:models python -m models.predict 2>/dev/null",
        "python models/predict.py --config /dev/null --scale 1/2 >> run.log",
        "docker run -v $PWD:/absent image python models/predict.py " + "x" * 300,
        "tools --version; python models/predict.py",
    ],
)
def test_interpreters_devices_and_redirected_output_are_no_inputs(study, words):
    assert list(pinned(study, command(words))) == ["predict.py"]


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no /dev/shm")
def test_a_file_in_shared_memory_is_no_device(study):
    refusal = pytest.raises(InputError, match="where a change would go")
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as weights, refusal:
        pinned(study, command(f"python models/predict.py {weights.name}"))


def test_the_plan_can_say_that_a_path_bears_on_no_prediction(study):
    model = command("python models/predict.py --log run.log", ignore_paths=["run.log"])
    assert list(pinned(study, model)) == ["predict.py"]


def test_a_named_path_in_the_models_folder_is_pinned_although_files_omits_it(study):
    (study / "models/linked").symlink_to(study / "../my weights")
    words = "python models/predict.py models/w.bin models/.cache/w.bin models/net models/linked"
    expected = {"predict.py", "w.bin", ".cache/w.bin", "net/a.bin", "linked/w.bin"}
    assert set(pinned(study, command(words))) == expected
    assert list(user_files_as_released(Study(study.root), {})) == ["predict.py"]
    before = input_digest(Study(study.root), "logistic")
    (study / "../my weights/w.bin").write_text("retrained")
    assert input_digest(Study(study.root), "logistic") != before


def test_paths_among_an_estimator_s_parameters_count_too(study):
    estimator = {"estimator": "sklearn.linear_model.LogisticRegression"}
    params = {"solver": "lbfgs", "name": "", "start": {"from": ["models/w.bin"]}}
    assert list(pinned(study, estimator | {"params": params})) == ["w.bin"]
    with pytest.raises(InputError, match=r"params\.weights names .*weights\.joblib"):
        pinned(study, estimator | {"params": {"weights": "../weights.joblib"}})
    with pytest.raises(InputError, match=r"search\.params\.weights names tools"):
        pinned(study, estimator | {"search": {"params": {"weights": ["models/net", "tools"]}}})


def test_what_file_managers_and_editors_leave_behind_is_not_pinned(study):
    model = {"predict": "python models/predict.py models/net {features} {out}"}
    clean = pinned(study, model)
    assert clean == user_files_as_released(Study(study.root), {})
    litter = ("Thumbs.db", "net/thumbs.db", "Desktop.ini", "~$book.xlsx", "predict.py~", "Icon\r")
    for name in litter:
        (study / "models" / name).write_text("litter")
    assert pinned(study, model) == clean


def test_a_path_reaches_each_system_s_shell_as_one_word():
    windows = r"C:\Users\O'Neil & co\features.csv"
    assert as_one_word(windows, system="nt") == subprocess.list2cmdline([windows])
    posix = "/home/o'neil & co/$x.csv"
    echoed = subprocess.check_output(f"printf %s {as_one_word(posix)}", shell=True, text=True)
    assert echoed == posix


def test_what_depends_on_lists_is_pinned_and_may_be_named(study):
    model = command(
        "python -m src.mine ../weights.joblib", depends_on=["src/", "../weights.joblib"]
    )
    expected = {"predict.py", "../src/mine/__main__.py", "../../weights.joblib"}
    assert set(pinned(study, model)) == expected


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        *((path, "the study's own") for path in (".", "..", "data", "data/raw/north.csv", "link")),
        ("../study/data/labels/test", "the study's own"),
        ("absent.bin", "which is missing"),
        *((path, "give a path from the study") for path in ("/a", "s3://b/a", "${a}", " ")),
    ],
)
def test_depends_on_takes_only_the_model_s_own_files(study, listed, cause):
    (study / "link").symlink_to(study / "data/raw")
    with pytest.raises(InputError, match=cause):
        pinned(study, command("python models/predict.py", depends_on=[listed]))


@pytest.mark.parametrize(
    ("words", "params", "cause"),
    [
        ("run {params.rate}", {"rate": 1, "depth": 2}, "params.depth is in no command"),
        ("run {params.rat}", {"rate": 1}, "Did you mean 'rate'"),
        ("run ../{params.name}.joblib", {"name": "weights"}, r"names \.\./weights\.joblib"),
    ],
)
def test_a_command_s_parameters_are_checked(study, words, params, cause):
    with pytest.raises(InputError, match=cause):
        pinned(study, command(words, params=params))


RECORDER = """\
import csv, json, sys
if sys.argv[1] == "fit":
    open(sys.argv[3], "w").close()
    print(json.dumps(sys.argv[4:]), file=open("fits.log", "a"))
else:
    shift = json.load(open(sys.argv[4]))["shift"]
    rows = [f"{row['id']},{float(row['a']) + shift}" for row in csv.DictReader(open(sys.argv[2]))]
    print("id,score", *rows, sep="\\n", file=open(sys.argv[3], "w"))
"""


def test_parameters_reach_the_commands_as_words_and_only_those_of_fit_cause_a_refit(study):
    (study / "models/predict.py").write_text(RECORDER)
    text = "a b; $(x) '{seed}"
    model = {
        "fit": "python models/predict.py fit {train} {model} {params.text} {params.sizes}",
        "predict": "python models/predict.py predict {features} {out} {params}",
        "params": {"text": text, "sizes": [1, 2], "shift": 0},
        "files": ["predict.py"],
    }

    def fits_after(changes):
        study.change_plan(changes)
        study.build()
        return list(map(json.loads, (study / "fits.log").read_text().splitlines()))

    assert fits_after({"models.logistic": model}) == [[text, "[1, 2]"]] * 4
    assert len(fits_after({"models.logistic.params.shift": 100})) == 4
    assert pd.read_parquet(study / "data/predictions/logistic/test.parquet")["score"].min() > 90
    assert fits_after({"models.logistic.params.sizes": True})[4:] == [[text, "true"]] * 4
