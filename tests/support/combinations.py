"""A small study of each task, and the change to its plan that turns each feature on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from support.images import discs, save_json, scene

N = 160
GRADES = ["low", "mid", "top"]
CLASS_FLAGS = ("--label", "grade", "--probabilities", "p_")
SURVIVAL_FLAGS = ("--time", "years", "--horizon", "1", "--score", "p")
FLAGS = {
    "binary": ("--label", "ill", "--score", "p"),
    "multiclass": CLASS_FLAGS,
    "ordinal": ("--task", "ordinal", "--classes", ",".join(GRADES), *CLASS_FLAGS),
    "multilabel": ("--labels", "y_", "--probabilities", "q_"),
    "survival": (*SURVIVAL_FLAGS, "--event", "died"),
    "competing": (*SURVIVAL_FLAGS, "--event", "status", "--competing", "2"),
    "regression": ("--task", "regression", "--label", "size", "--score", "p"),
    "detection": ("--task", "detection", "--threshold", "0.5"),
    "segmentation": ("--task", "segmentation", "--label", "truth", "--predicted", "predicted"),
}
CLASSES = {"multilabel": "flu", "detection": "cell", "segmentation": "1"}
ESTIMATORS = {
    "survival": "sksurv.linear_model.CoxPHSurvivalAnalysis",
    "competing": "sequester.CauseSpecificCox",
    "regression": "sklearn.linear_model.Ridge",
}


def cases_of(seed):
    """Every kind of outcome, from one signal. A person has two rows with the same outcome."""
    rng = np.random.default_rng(seed)
    signal = np.repeat(rng.normal(size=N // 2), 2)
    noise = np.repeat(rng.normal(size=(5, N // 2)), 2, axis=1)
    ids = 1000 * seed + np.arange(N)
    status = np.digitize(noise[1], [-0.7, 0.7])
    table = {"id": ids, "patient": ids // 2, "site": np.resize(list("AABB"), N)}
    table |= {"a": signal + rng.normal(0, 0.3, N), "b": rng.normal(size=N), "w": 1.0 + ids // 2 % 2}
    table |= {"ill": signal + noise[0] > 0, "size": signal + noise[0]}
    table |= {"grade": np.array(GRADES)[np.digitize(signal + noise[0], [-0.6, 0.6])]}
    table |= {"y_flu": signal + noise[2] > 0, "y_rsv": noise[3] > signal}
    table |= {"years": np.exp(noise[4] - signal), "status": status, "died": status > 0}
    return (
        pd.DataFrame(table).round(3).astype(dict.fromkeys(["ill", "died", "y_flu", "y_rsv"], int))
    )


def predictions_of(cases, seed):
    a = cases["a"].to_numpy() + np.random.default_rng(seed).normal(0, 0.4, len(cases))
    by_grade = softmax(np.column_stack([-a, np.full(len(a), 0.4), a]), axis=1)
    table = {"id": cases["id"], "p": expit(a), "sooner": expit(a) / 2}
    table |= {"q_flu": expit(a), "q_rsv": expit(-a), "says": (a > 0).astype(int)}
    table |= {f"p_{name}": column for name, column in zip(GRADES, by_grade.T, strict=True)}
    table |= {"graded": np.array(GRADES)[by_grade.argmax(axis=1)]}
    return pd.DataFrame(table).assign(unsure=lambda rows: rows["p"].where(abs(a) > 0.1, -7))


def write_inputs(task, folder):
    """Write cases, a cohort and three models' predictions. Return `init`'s flags, and the files."""
    folder.mkdir(parents=True, exist_ok=True)
    suffix, identity = ("json", ()) if task == "detection" else ("csv", ("--id", "id"))
    files = [folder / f"{name}.{suffix}" for name in ("model", "second", "third")]
    if task == "detection":
        (main, found), (north, more) = scene(60, seed=1), scene(40, seed=2, first=1001)
        for name, truth in {"main": main, "north": north}.items():
            for image in truth["images"]:
                image["a"] = image["id"] % 7
            save_json(folder / f"{name}.json", truth)
        for step, file in enumerate(files, start=1):
            save_json(file, (found + more)[::step])
    elif task == "segmentation":
        table = discs(folder, 60, seed=1).rename(columns={"case": "id"})
        table = table.assign(patient=table.index // 2, a=table.index % 7, w=1)
        for name, rows in {"main": table[:36], "north": table[36:]}.items():
            rows.drop(columns=["image", "predicted"]).to_csv(folder / f"{name}.csv", index=False)
        for step, file in enumerate(files):
            paths = np.roll(table["predicted"], step)
            table[["id"]].assign(predicted=paths).to_csv(file, index=False)
    else:
        tables = {"main": cases_of(1), "north": cases_of(2)}
        named = [each for each in FLAGS[task] if each in tables["main"]]
        named += ["y_flu", "y_rsv"] * (task == "multilabel")
        for name, table in tables.items():
            kept = table[["id", "patient", "site", "a", "b", "w", *named]]
            kept.to_csv(folder / f"{name}.csv", index=False)
        both = pd.concat(tables.values(), ignore_index=True)
        for seed, file in enumerate(files):
            predictions_of(both, seed).to_csv(file, index=False)
        files.append(folder / "imputed.csv")
        draws = [predictions_of(both, seed).assign(draw=seed) for seed in range(2)]
        pd.concat(draws).to_csv(files[-1], index=False)
    flags = ("--data", f"main.{suffix}", "--external", f"north=north.{suffix}", *identity)
    return (*flags, "--subject", "patient", "--predictions", files[0].name, *FLAGS[task]), files[1:]


@dataclass(frozen=True)
class Feature:
    """`changes(task, supplied model)` turns it on, and `shows(results)` finds that it was used."""

    changes: Callable
    shows: Callable
    refusal: str
    """A word of the message that refuses it."""
    apart: bool = False
    """Whether it replaces the model, or excludes other features."""


def _comparators(task, model):
    first = Path(model["predictions"])
    others = {
        f"models.{name}": model | {"predictions": str(first.with_stem(name))}
        for name in ("second", "third")
    }
    return others | {"evaluation.against": ["second", "third"]}


def _estimator(task, _):
    estimator = ESTIMATORS.get(task, "sklearn.linear_model.LogisticRegression")
    model = {"estimator": estimator, "features": ["a", "b"]}
    return {"models.fitted": model, "evaluation.model": "fitted"}


def _equation(task, _):
    equation = {"linear_predictor": "a"}
    equation |= {"baseline_risk": 0.3} if task in ("survival", "competing") else {}
    return {
        "models.supplied": {"equation": equation | ({"link": "logit"} if task == "binary" else {})}
    }


def _class_goal(task, _):
    metric = {"detection": "ap", "segmentation": "dice"}.get(task, "auc")
    goal = {"set": "north", "metric": metric, "class": CLASSES.get(task, "top"), "above": 0.2}
    return {"evaluation.goals": [goal]}


def _predicted_classes(task, model):
    column = "says" if task == "binary" else "graded"
    return {"models.supplied": {"predictions": model["predictions"], "predicted": column}}


def _indeterminate(task, _):
    changes = {"models.supplied.indeterminate": [-7], "evaluation.indeterminate": "wrong"}
    return changes | ({"models.supplied.score": "unsure"} if task == "binary" else {})


def _always(changes):
    return lambda task, model: changes


def _varies(key):
    return lambda results: any(key in each["where"] for each in results["variants"])


FEATURES = {
    "Several comparators": Feature(_comparators, _varies("against"), "against"),
    "Subgroups, by level or cut point": Feature(
        _always({"evaluation.subgroups": ["site", {"column": "a", "cuts": [0.5]}]}),
        lambda results: "0.5 or more" in results["subgroups"]["a"],
        "subgroups",
    ),
    "Goals on one class": Feature(
        _class_goal, lambda results: "class" in results["goals"][0]["where"], "class"
    ),
    "Several thresholds": Feature(
        _always({"evaluation.threshold": [0.5, 0.3]}), _varies("threshold"), "threshold"
    ),
    "A fitted threshold": Feature(
        _always({"evaluation.threshold": {"sensitivity": 0.9}}),
        lambda results: results["threshold"] != 0.5,
        "threshold",
        apart=True,
    ),
    "Several horizons": Feature(
        _always({"outcome.horizon": [1, 0.5], "models.supplied.probability": ["p", "sooner"]}),
        _varies("horizon"),
        "horizon",
        apart=True,
    ),
    "Levels of a confounder": Feature(
        _always({"evaluation.confounder": "site"}),
        lambda results: results["diagnosis"]["confounder"],
        "confounder",
    ),
    "A target population": Feature(
        _always({"evaluation.target_population": {"a": {"mean": 0.2}}}),
        lambda results: results["diagnosis"]["reweighted"],
        "target_population",
    ),
    "Combining a subject's rows": Feature(
        _always({"evaluation.combine": "mean"}),
        lambda results: results["n"] == N // 2,
        "combine",
        apart=True,
    ),
    "A scikit-learn estimator": Feature(
        _estimator, lambda results: results["n"], "estimator", True
    ),
    "A published equation": Feature(_equation, lambda results: results["n"], "equation", True),
    "Predicted classes, with no scores": Feature(
        _predicted_classes,
        lambda results: results["metrics"]["accuracy"]["estimate"] > 0.4,
        "predicted",
        apart=True,
    ),
    "Sampling weights": Feature(
        _always({"data.weight": "w", "data.stratum": "site"}),
        lambda results: results["sampling"]["n_weighted"] == 1.5 * N,
        "weight",
        apart=True,
    ),
    "Indeterminate results": Feature(
        _indeterminate,
        lambda results: results["indeterminate"]["rate"]["estimate"] > 0,
        "indeterminate",
        apart=True,
    ),
    "Multiple imputation": Feature(
        _always(
            {"models.supplied.predictions": "imputed.csv", "models.supplied.imputation": "draw"}
        ),
        lambda results: results["imputations"] == 2,
        "imputation",
        apart=True,
    ),
}
