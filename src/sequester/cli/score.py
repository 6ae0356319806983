"""`sequester score`: metrics with intervals for a loose table of predictions."""

from pathlib import Path
from typing import Annotated, Literal, cast

import typer

from sequester.cli import table_options
from sequester.cli.output import JsonFlag, print_json
from sequester.cli.table_options import ANY_TASK, BINARY, CLASSES, SURVIVAL, option
from sequester.intervals.methods import INTERVAL_METHODS
from sequester.tasks import TASK_NAMES, TaskName

COMPARING = "Comparing models"
INTERVALS = "Confidence intervals"


def command(
    file: Annotated[
        Path, typer.Argument(help="A CSV, TSV, Parquet or Excel table, or a file of detections.")
    ],
    task: Annotated[TaskName | None, table_options.task_option(TASK_NAMES)] = None,
    label: table_options.Label = None,
    positive: table_options.Positive = None,
    score: Annotated[str | None, option(ANY_TASK, table_options.SCORE_HELP)] = None,
    predicted: Annotated[str | None, option(ANY_TASK, table_options.PREDICTED_HELP)] = None,
    threshold: Annotated[
        list[float] | None,
        option(ANY_TASK, "A score at or above this is positive. Repeatable.", "NUMBER"),
    ] = None,
    metric: Annotated[
        list[str] | None, option(ANY_TASK, "Report only this metric. Repeatable.", "NAME")
    ] = None,
    id: Annotated[
        str | None, option(ANY_TASK, "The case's id. A repeated id is refused.", "COLUMN", "--id")
    ] = None,
    subject: table_options.Subject = None,
    subgroup: table_options.Subgroup = None,
    cuts: Annotated[
        list[str] | None,
        option(ANY_TASK, "Also report by bands of this column. Repeatable.", "COLUMN=A,B"),
    ] = None,
    target_prevalence: Annotated[
        float | None, option(BINARY, "Also give predictive values at this prevalence.", "SHARE")
    ] = None,
    weight: table_options.Weight = None,
    stratum: table_options.Stratum = None,
    indeterminate: table_options.Indeterminate = None,
    indeterminate_as: table_options.IndeterminateAs = None,
    probabilities: table_options.Probabilities = None,
    classes: table_options.Classes = None,
    labels: table_options.Labels = None,
    label_threshold: Annotated[
        list[str] | None,
        option(CLASSES, "Multilabel: one label's own threshold. Repeatable.", "LABEL=NUMBER"),
    ] = None,
    time: table_options.Time = None,
    event: table_options.Event = None,
    competing: table_options.Competing = None,
    horizon: Annotated[
        list[float] | None,
        option(SURVIVAL, "The time at which to evaluate risks. Repeatable.", "TIME"),
    ] = None,
    censor_at_horizon: Annotated[
        bool, option(SURVIVAL, "End all follow-up at the horizon.", None, "--censor-at-horizon")
    ] = False,
    probability: Annotated[
        list[str] | None,
        option(SURVIVAL, "The probability of an event by the horizon. Give one per horizon."),
    ] = None,
    within: table_options.Within = None,
    truth: table_options.TruthFile = None,
    iou: table_options.Iou = None,
    max_detections: table_options.MaxDetections = None,
    tolerance: table_options.Tolerance = None,
    against: Annotated[
        list[str] | None, option(COMPARING, "Another model's column, prefix or file. Repeatable.")
    ] = None,
    against_threshold: Annotated[
        list[float] | None,
        option(COMPARING, "Each other model's threshold, if it differs.", "NUMBER"),
    ] = None,
    against_probability: Annotated[
        list[str] | None,
        option(COMPARING, "Survival: each other model's probability by each horizon."),
    ] = None,
    interval: Annotated[
        str, option(INTERVALS, f"One of {', '.join(INTERVAL_METHODS)}.", "METHOD")
    ] = "auto",
    level: Annotated[float, option(INTERVALS, "The confidence level.", "SHARE")] = 0.95,
    resamples: Annotated[
        int, option(INTERVALS, "The number of bootstrap resamples.", "COUNT")
    ] = 2000,
    resample: Annotated[
        Literal["auto", "class"],
        option(INTERVALS, "'class' keeps each class's size fixed.", "auto|class"),
    ] = "auto",
    seed: Annotated[int, option(INTERVALS, "The seed of the resampling.", "NUMBER")] = 0,
    imputation: Annotated[
        str | None, option(INTERVALS, "The imputation's number, to pool by Rubin's rules.")
    ] = None,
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
