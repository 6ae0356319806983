"""Whatever a model's commands or parameters name is pinned, or refused."""

import subprocess
import sys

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
