"""`sequester sample-size`: size a study before its data is collected."""

from typing import Annotated, Any

import typer

from sequester.cli.output import JsonFlag, print_json
from sequester.files import Json
from sequester.library.sample_size import Question, answer_to
from sequester.terminal import print_table


def _option(text: str, panel: str = "For spread, width and goal") -> Any:
    return typer.Option(help=text, rich_help_panel=panel, show_default=False)


_RILEY, _RUNS = "For validation", "For runs"
Number = float | None


def command(
    question: Annotated[Question, typer.Argument(metavar="QUESTION", help="One of the above.")],
    n: Annotated[int | None, _option("The number of test cases.")] = None,
    metric: Annotated[str | None, _option("accuracy, sensitivity, specificity or auc.")] = None,
    expected: Annotated[Number, _option("The value that the metric is thought to have.")] = None,
    width: Annotated[Number, _option("The interval's full width.")] = None,
    above: Annotated[Number, _option("The bound that the lower limit must exceed.")] = None,
    power: Annotated[Number, _option("The chance of meeting the goal; 0.8 by default.")] = None,
    prevalence: Annotated[Number, typer.Option(help="The share of positive cases.")] = None,
    level: Annotated[Number, typer.Option(help="The confidence level; 0.95 by default.")] = None,
    auc: Annotated[Number, _option("The expected AUC.", _RILEY)] = None,
    oe_width: Annotated[Number, _option("For observed/expected; 0.2 by default.", _RILEY)] = None,
    slope_width: Annotated[Number, _option("For the slope; 0.2 by default.", _RILEY)] = None,
    auc_width: Annotated[Number, _option("For the AUC; 0.1 by default.", _RILEY)] = None,
    linear_predictor: Annotated[
        tuple[float, float] | None, _option("Mean and SD of the predicted log odds.", _RILEY)
    ] = None,
    threshold: Annotated[Number, _option("The risk at which to judge net benefit.", _RILEY)] = None,
    sensitivity: Annotated[Number, _option("Expected at that threshold.", _RILEY)] = None,
    specificity: Annotated[Number, _option("Expected at that threshold.", _RILEY)] = None,
    net_benefit_width: Annotated[
        Number, _option("For net benefit over prevalence; 0.2 by default.", _RILEY)
    ] = None,
    meaningful: Annotated[
        Number, _option("The probability of outperforming to detect; 0.75 by default.", _RUNS)
    ] = None,
    alpha: Annotated[Number, _option("The false-positive rate; 0.05 by default.", _RUNS)] = None,
    beta: Annotated[Number, _option("The false-negative rate; 0.05 by default.", _RUNS)] = None,
    json: JsonFlag = False,
) -> None:
    """Say how many cases, or runs, a study needs.

    - **spread**: how far will the accuracy on `--n` cases stray from `--expected`?
    - **width**: how many cases give an interval of this `--width`?
    - **goal**: how many cases will put the lower limit `--above` a bound?
    - **validation**: how many cases do Riley's criteria ask of an external validation?
    - **runs**: how many paired runs does a comparison of procedures need?
    """
    given = {name: value for name, value in locals().items() if value is not None}
    del given["question"], given["json"]
    settings, answer = answer_to(question, given)
    if json:
        print_json({"question": question.value, "settings": settings, **answer})
    else:
        _print(question, settings, answer)


def _print(question: Question, settings: Json, answer: Json) -> None:
    if question is Question.RUNS:
        print(f"{answer['runs']:,} paired runs.")
        return
    if question is Question.SPREAD:
        print(
            f"At least {100 * settings['level']:g}% of test sets of {settings['n']:,} cases will "
            f"show an accuracy from {answer['low']:.5g} to {answer['high']:.5g}."
        )
        return
    if "criteria" in answer:
        widths = {"oe_ratio": "oe", "calibration_slope": "slope"}
        rows = [
            (name, settings[f"{widths.get(name, name)}_width"], f"{size:,}")
            for name, size in answer["criteria"].items()
        ]
        print_table(("Criterion", "Width", "Cases"), rows)
    events = f", of which {answer['events']:,} positive" if "events" in answer else ""
    print(f"{answer['n']:,} cases{events}.")
    if "warning" in answer:
        typer.echo(f"Warning: {answer['warning']}", err=True)
