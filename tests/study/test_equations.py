"""A published equation is worked out from the plan, and can run nothing else."""

import json
import math

import numpy as np
import pytest

from sequester.errors import InputError
from sequester.plan.reading import parse_plan
from sequester.study.models.equations import equation_output
from sequester.tables import read_table

TABLE = "id,Age,sex,crp\n1,50,F,10\n2,70, m ,0\n3,,M,1\n4,30,,100\n"


def plan_with(equation):
    return parse_plan(
        json.dumps(
            {
                "software": "requirements.txt",
                "study": {},
                "split": {"test": 0},
                "intervals": {},
                "benchmark": {},
                "format": 1,
                "data": {"external": {"north": "north.csv"}, "id": "id"},
                "outcome": {"column": "y"},
                "models": {"paper": {"equation": equation}},
                "evaluation": {"model": "paper"},
            },
            ensure_ascii=False,
        )
    )


def worked_out(tmp_path, formula, **keys):
    (tmp_path / "north.csv").write_text(TABLE)
    plan = plan_with({"linear_predictor": formula, **keys})
    return equation_output(plan, "paper", read_table(tmp_path / "north.csv"))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("\N{MINUS SIGN}2 + 0.1 * age", [3, 5, np.nan, 1]),
        ("age / 10 +\n 3 * (sex == 'M')", [5, 10, np.nan, np.nan]),
        ("max(age - 40, 0) ** 2", [100, 900, np.nan, 0]),
        ("1 if 40 <= age < 70 else 2", [1, 2, np.nan, 2]),
        ("age > 40 and not crp > 5", [0, 1, np.nan, 0]),
        ("log10(crp)", [1, np.nan, 0, 2]),
    ],
)
def test_a_formula_gives_its_value_or_none_where_a_value_is_missing(tmp_path, formula, expected):
    np.testing.assert_allclose(worked_out(tmp_path, formula).values, expected)


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("logit", math.e / (1 + math.e)),
        ("probit", (1 + math.erf(1 / math.sqrt(2))) / 2),
        ("log", math.e),
        ("cloglog", 1 - math.exp(-math.e)),
    ],
)
def test_links(tmp_path, link, expected):
    assert worked_out(tmp_path, "crp", link=link).values[2] == pytest.approx(expected)


def test_a_level_that_no_row_has_and_a_logarithm_of_zero_are_noted(tmp_path):
    unknown, undefined = worked_out(tmp_path, "log(crp) + (sex == 'male')").notes
    assert "no row of north.csv has 'male' in sex" in unknown
    assert "no value for 1 case" in undefined


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('os').getcwd()", "no function"),
        ("age.real", "holds age.real"),
        ("[age for age in crp]", "It may use numbers"),
        ("(lambda: age)()", "no function"),
        ("age ^ 2", "write a power as"),
        ("2 age", "cannot be read"),
        ("age # + crp", "put comments outside"),
        ("ln(age)", "calls ln"),
        ("3 + 4", "names no column"),
        ("age" + " + age" * 400, "group them in brackets"),
    ],
)
def test_all_but_arithmetic_is_refused_when_the_plan_is_read(formula, cause):
    with pytest.raises(InputError, match=cause):
        plan_with({"linear_predictor": formula})
