"""`sequester score`: metrics with intervals for a loose table of predictions."""

from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer

from sequester.cli import table_options
from sequester.cli.output import JsonFlag, print_json
from sequester.cli.table_options import column
from sequester.intervals.methods import INTERVAL_METHODS


def _analysis(text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel="Analysis")


def command(
    file: Annotated[
        Path, typer.Argument(help="A CSV, TSV, Parquet or Excel table; or detections.")
    ],
    task: table_options.TaskFlag = None,
    label: Annotated[str | None, column("The true class, value or mask.")] = None,
    positive: Annotated[
        str | None,
        column("The positive class or event, unless it is 1, true or yes.", metavar="VALUE"),
    ] = None,
    score: Annotated[
        str | None, column("Higher means positive, or an earlier event; or a value.")
    ] = None,
    probabilities: Annotated[
        str | None, column("Multiclass: the start of each class's column.", metavar="PREFIX")
    ] = None,
    time: Annotated[str | None, column("Survival: time to the event or to censoring.")] = None,
    event: Annotated[str | None, column("Survival: 1 for an event, 0 for censoring.")] = None,
    competing: table_options.Competing = None,
    probability: Annotated[
        list[str] | None, column("Survival: the probability of an event by each horizon.")
    ] = None,
    against: Annotated[
        list[str] | None, column("Another model's column, prefix or file. Repeatable.")
    ] = None,
    against_probability: Annotated[
        list[str] | None, column("Survival: each other model's, by each horizon.")
    ] = None,
    subject: Annotated[str | None, column("The person, when one gives several rows.")] = None,
    subgroup: Annotated[list[str] | None, column("Also report by this. Repeatable.")] = None,
    cuts: Annotated[
        list[str] | None, column("Also report by bands of this. Repeatable.", metavar="COLUMN=A,B")
    ] = None,
    imputation: Annotated[
        str | None, column("The imputation, with a row for each case and imputation.")
    ] = None,
    id: Annotated[str | None, column("The case's id; a repeat is refused.", "--id")] = None,
    threshold: Annotated[
        list[float] | None, _analysis("A score at or above it is positive. Repeatable.")
    ] = None,
    against_threshold: Annotated[
        list[float] | None, _analysis("Each other model's threshold, if it differs.")
    ] = None,
    horizon: Annotated[
        list[float] | None, _analysis("Survival: the time at which to judge. Repeatable.")
    ] = None,
    censor_at_horizon: Annotated[
        bool, _analysis("Survival: end all follow-up at the horizon.", "--censor-at-horizon")
    ] = False,
    within: Annotated[
        float | None, _analysis("Regression: the largest error that is right.")
    ] = None,
    metric: Annotated[
        list[str] | None, _analysis("Report only this. Repeatable.", metavar="NAME")
    ] = None,
    interval: Annotated[
        str, _analysis(f"One of {', '.join(INTERVAL_METHODS)}.", metavar="METHOD")
    ] = "auto",
    level: Annotated[float, _analysis("The confidence level.")] = 0.95,
    resamples: Annotated[int, _analysis("The number of bootstrap resamples.")] = 2000,
    resample: Annotated[
        Literal["auto", "class"], _analysis("'class' keeps each class's size fixed.")
    ] = "auto",
    seed: Annotated[int, _analysis("The seed of the resampling.")] = 0,
    target_prevalence: Annotated[
        float | None, _analysis("Also give predictive values at this prevalence.")
    ] = None,
    labels: table_options.Labels = None,
    label_threshold: Annotated[
        list[str] | None,
        _analysis("Multilabel: one label's own. Repeatable.", metavar="LABEL=NUMBER"),
    ] = None,
    weight: table_options.Weight = None,
    stratum: table_options.Stratum = None,
    indeterminate: table_options.Indeterminate = None,
    indeterminate_as: table_options.IndeterminateAs = None,
    truth: table_options.TruthFile = None,
    predicted: table_options.Predicted = None,
    tolerance: table_options.Tolerance = None,
    iou: table_options.Iou = None,
    max_detections: table_options.MaxDetections = None,
    classes: table_options.Classes = None,
    missing: table_options.Missing = None,
    encoding: table_options.Encoding = None,
    delimiter: table_options.Delimiter = None,
    decimal: table_options.Decimal = None,
    header_row: table_options.HeaderRow = None,
    sheet: table_options.Sheet = None,
    dates: table_options.Dates = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write a one-page report here.", metavar="FILE")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Give metrics with confidence intervals for a table of predictions. Records nothing.

    Binary: `--label y --positive 1 --score p`

    Multiclass: `--label y --probabilities p_`

    Ordinal: `--task ordinal --label y --classes 1,2,3 --predicted grade`

    Multilabel: `--labels y_ --probabilities p_`

    Survival: `--time t --event e --score risk`

    Regression: `--task regression --label y --score predicted`

    Detection: `detections.json --truth truth.json`

    Segmentation: `--task segmentation --label truth --predicted mask`

    Any value per case: `--task per_case --score dice`
    """
    from sequester.analysis.inputs import Settings
    from sequester.schema.results import Assessment
    from sequester.score.lists import Lists
    from sequester.score.page import check_page_path, write_page
    from sequester.score.request import ScoreRequest, cut_points, label_thresholds, metric_names
    from sequester.score.scoring import score_table
    from sequester.score.text import print_assessment
    from sequester.tables import ReadOptions

    lists = Lists(
        against=against or (),
        against_threshold=against_threshold or (),
        against_probability=against_probability or (),
        threshold=threshold or (),
        horizon=horizon or (),
        probability=probability or (),
    )
    bands = cut_points(cuts or ())
    request = ScoreRequest(
        **lists.flags(),
        task=task,
        label=label,
        positive=positive,
        score=score,
        probabilities=probabilities,
        time=time,
        event=event,
        competing=competing or None,
        subject=subject,
        subgroups=tuple(dict.fromkeys([*(subgroup or ()), *bands])),
        cuts=bands,
        imputation=imputation,
        labels=labels,
        label_thresholds=label_thresholds(label_threshold),
        weight=weight,
        stratum=stratum,
        indeterminate=indeterminate or None,
        indeterminate_as=indeterminate_as,
        id=id,
        censor_at_horizon=censor_at_horizon or None,
        within=within,
        predicted=predicted,
        tolerance=tolerance,
        iou=iou,
        max_detections=max_detections,
        classes=table_options.listed(classes),
        truth=truth,
        missing=tuple(missing or ()),
    )
    settings = Settings(
        method=interval,
        n_resamples=resamples,
        level=level,
        seed=seed,
        resample=resample,
        metrics=metric_names(metric),
        target_prevalence=target_prevalence,
        label_thresholds=request.label_thresholds,
    )
    options = ReadOptions(encoding, delimiter, decimal, header_row, sheet, dates)
    if html:
        check_page_path(html)
    evaluation = score_table(file, request, read=options, settings=settings, lists=lists)
    result = cast(Assessment, evaluation.to_dict())
    if as_json:
        print_json(result)
    else:
        print_assessment(result, request=request, level=level)
    if html:
        write_page(evaluation, html, file, request)
