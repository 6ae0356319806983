"""The plan's `models` section."""

import posixpath
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from sequester.errors import suggestion
from sequester.plan.base import (
    DERIVED,
    ModelFile,
    Name,
    PlanError,
    Section,
    Text,
    also_written_as,
    scalar_or_mapping,
    split_list,
)
from sequester.plan.equation import EquationPlan
from sequester.plan.search import SearchPlan

_SOURCES = ("estimator", "predictions", "in_data", "equation", "predict", "registration")
_OUTPUT_KEYS = ("score", "probability", "probabilities", "predicted")
PARAMETER = re.compile(r"\{params\.([^{}\s]+)\}")
"""Stands for one of `params` in a command."""


def _path_from_study(path: str) -> str:
    if not path.strip() or path.startswith(("/", "~")) or re.search(r"[:\\\0]|\$\{", path):
        raise PlanError(f"is {path!r}; give a path from the study's folder, as in ../train/a.pt.")
    return posixpath.normpath(path)


def _registration_id(value: Any) -> str:
    if type(value) in (str, int) and re.fullmatch("[0-9a-f]{8,64}", str(value)):
        return str(value)
    raise PlanError(
        f"is {value!r}; give at least 8 characters of the id that `sequester log` shows, in quotes."
    )


class ModelPlan(Section):
    """One model: an estimator, a pair of commands, or predictions that exist already."""

    estimator: str | None = None
    """The import path of a scikit-learn-compatible class, or of a factory in models/."""
    params: dict[str, Any] = {}
    """Keyword arguments for the estimator or factory; or, in commands, {params.NAME}."""
    search: SearchPlan | None = None
    """A random search over some of those, inside each training split."""
    preprocess: bool = True
    """Impute, scale and one-hot code the features inside each training split."""
    coefficients: bool = False
    """Put a linear estimator's coefficients in the results and the report."""
    features: Annotated[list[Text], Field(min_length=1)] | None = None
    """The columns that the model sees. By default, all but the id, subject and outcome."""
    fit: str | None = None
    """A command that reads the table {train} and writes to the path {model}."""
    predict: str | None = None
    """A command that reads the table {features} and writes predictions to {out}."""
    files: list[ModelFile] | None = None
    """The files and folders in models/ that this model uses. By default, all of them."""
    depends_on: list[Annotated[str, AfterValidator(_path_from_study)]] = []
    """The files and folders outside models/ that it uses, by their paths from the study."""
    ignore_paths: list[Annotated[str, Field(min_length=1)]] = []
    """Paths that its commands or params name, and on which no prediction depends, such as logs."""
    predictions: (
        Annotated[
            Annotated[ModelFile, Tag("<scalar>")]
            | Annotated[dict[Name, ModelFile], Tag("<mapping>")],
            Discriminator(scalar_or_mapping),
        ]
        | None
    ) = None
    """A table in models/, joined by id; or one table per set."""
    in_data: bool = False
    """The predictions are columns of each set's own table, and are frozen with it."""
    registration: Annotated[str, BeforeValidator(_registration_id)] | None = None
    """The id of an earlier registration, whose very predictions and threshold these are."""
    equation: EquationPlan | None = None
    """A published model, which is worked out from the tables and never fitted."""
    saw_development: bool | None = None
    """Whether a model that was made elsewhere was trained or tuned on the development rows."""
    score: Text = "score"
    """The predictions' column of scores; higher means positive, or riskier."""
    probability: Annotated[Text | None, also_written_as(Text | list[Text] | None)] = None
    """For survival, the predictions' column with the risk by the horizon; or one for each."""
    further_probabilities: Annotated[list[Text], DERIVED] = []
    probabilities: Text = "p_"
    """For multiclass, the prefix of the predictions' columns, as in p_<class>."""
    predicted: Text | None = None
    """The column of predicted classes, in place of scores; or that of the masks' paths."""
    indeterminate: Annotated[list[Text], also_written_as(Text | list[Text])] = []
    """What that column, or the score's, holds where the model gave no answer."""
    imputation: Text | None = None
    """The column that numbers the imputations, in a table with a row for each case and one."""
    imputed: ModelFile | None = None
    """For an equation, such a table in models/ that holds its variables."""

    @classmethod
    def _in_long_form(cls, given: dict[str, Any]) -> dict[str, Any]:
        split_list(given, "probability", "further_probabilities")
        if not isinstance(given.get("indeterminate", []), list):
            given["indeterminate"] = [given["indeterminate"]]
        return given

    @model_validator(mode="after")
    def _check_keys_of_kind(self) -> Self:
        if len(self.given(*_SOURCES)) != 1:
            raise PlanError(f"needs exactly one of {', '.join(_SOURCES[:-1])} and {_SOURCES[-1]}.")
        if self.predicted is not None:
            self.refuse_keys("score", "probability", "probabilities", because="beside `predicted`")
        if self.equation is not None:
            self.refuse_keys("features", *_OUTPUT_KEYS, because="for an equation")
        if self.registration is not None:
            keys = ("features", "saw_development", *_OUTPUT_KEYS)
            self.refuse_keys(*keys, because="for a model that is given by its registration")
        unused = {
            "estimator": ("fit", *_OUTPUT_KEYS),
            "command": ("search", "preprocess"),
            "table": (
                "params",
                "search",
                "preprocess",
                "fit",
                "files",
                "depends_on",
                "ignore_paths",
            ),
        }
        self.refuse_keys(*unused[self.kind], because=f"for a model of this kind ({self.kind})")
        if self.estimator is None:
            self.refuse_keys("coefficients", because="for a model that is no estimator")
        if self.is_trained:
            because = "for a model that is trained here"
            self.refuse_keys("saw_development", "indeterminate", because=because)
        self._check_imputation()
        self._require_placeholders("fit", self.fit, "{train}", "{model}")
        self._require_placeholders("predict", self.predict, "{features}", "{out}")
        if self.predict and self.fit is None and "{model}" in self.predict:
            message = "uses {model}, which only `fit` writes; name your weights' path instead."
            raise PlanError(message, key="predict")
        if self.kind == "command":
            self._check_use_of_params()
        return self

    def _check_imputation(self) -> None:
        if self.equation is None:
            self.refuse_keys("imputed", because="for a model that is no equation")
        if self.equation is not None or self.registration is not None:
            self.refuse_keys("indeterminate", because="for a model that has no column of results")
        if self.imputed is not None and self.imputation is None:
            raise PlanError("is missing; name the column that numbers them.", key="imputation")
        if self.imputation is not None and not self.tables:
            key = "predictions" if self.equation is None else "imputed"
            message = f"needs a table with a row for each case and imputation, under `{key}`."
            raise PlanError(message, key="imputation")

    def _check_use_of_params(self) -> None:
        """A parameter that no command reads would be swept to no effect."""
        commands = {"fit": self.fit or "", "predict": self.predict or ""}
        for key, command in commands.items():
            for name in PARAMETER.findall(command):
                if name not in self.params:
                    advice = suggestion(name, self.params) if self.params else "Add it there."
                    raise PlanError(f"uses {name}, which is not in params. {advice}", key=key)
        used = {name for command in commands.values() for name in self.params_in(command)}
        for name in sorted(self.params.keys() - used):
            message = (
                f"is in no command; write {{params.{name}}} there, or {{params}} for them all."
            )
            raise PlanError(message, key=f"params.{name}")

    def params_in(self, command: str) -> dict[str, Any]:
        """Return the parameters that a command reads: those it names, or with {params} all."""
        names = self.params if "{params}" in command else PARAMETER.findall(command)
        return {name: self.params[name] for name in names}

    @staticmethod
    def _require_placeholders(key: str, command: str | None, *placeholders: str) -> None:
        for placeholder in placeholders:
            if command is not None and placeholder not in command:
                raise PlanError(f"does not use {placeholder}; add it to the command.", key=key)

    @property
    def kind(self) -> Literal["estimator", "command", "table"]:
        """Where the predictions come from."""
        if self.estimator is not None:
            return "estimator"
        return "command" if self.predict is not None else "table"

    @property
    def mask_column(self) -> str:
        """The column of the masks' paths."""
        return self.predicted or "predicted"

    @property
    def inputs(self) -> list[str] | None:
        """The columns that it reads, where the plan tells."""
        return self.features if self.equation is None else self.equation.columns

    @property
    def is_trained(self) -> bool:
        """Whether the pipeline fits this model on the development data."""
        return self.estimator is not None or self.fit is not None

    @property
    def tables(self) -> list[str]:
        """The files of supplied predictions, or of an equation's imputed variables."""
        if self.imputed is not None:
            return [self.imputed]
        if isinstance(self.predictions, dict):
            return list(dict.fromkeys(self.predictions.values()))
        return [self.predictions] if self.predictions else []
