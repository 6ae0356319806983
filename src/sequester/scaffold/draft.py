"""From the flags and the tables to all that is particular to one study. Nothing is written."""

from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path

from sequester.errors import InputError, counted, flag_for, listing
from sequester.files import Json
from sequester.outcomes import READERS
from sequester.outcomes.reader import StarterModel
from sequester.outcomes.sampling import read_sampling
from sequester.plan.plan import Plan
from sequester.plan.reading import parse_plan
from sequester.scaffold.features import Features, choose_features
from sequester.scaffold.outcome import outcome_section
from sequester.scaffold.plan_text import SCHEMA_LINE, entry, plan_text
from sequester.scaffold.predictions import supplied_model
from sequester.scaffold.request import Request
from sequester.scaffold.sources import InputTable, raw_files, read_sources
from sequester.scaffold.template import template_files
from sequester.study.labels.holdout import draw_test_set, meets_rule
from sequester.study.labels.raw import CaseTable
from sequester.study.sets.leakage.compared import ComparedTable
from sequester.study.sets.leakage.undeclared_ids import crossing_ids
from sequester.study.sets.sources import normalised_rows
from sequester.tables import Table, column_key

_MOST_FEATURES_LISTED = 60
_WITHHOLD = "what the custodian's vault keeps"


@dataclass(frozen=True)
class Draft:
    """A study's own files, and what to tell the user of them."""

    files: dict[str, Path | bytes]
    """By path in the study, a file to copy or the content to write."""
    summary: list[str]
    notes: list[str] = field(default_factory=list)
    originals: list[Path] = field(default_factory=list)
    """The user's files and folders that the data comes from."""
    tables: dict[str, Table] = field(default_factory=dict)
    """The tables that were read already, by their names in data/raw."""
    linked: frozenset[str] = frozenset()
    """The files to link to, and not to copy."""


@dataclass(frozen=True)
class _Model:
    name: str
    keys: Json
    summary: str
    files: dict[str, Path | bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


def example_draft(*, software: str, withhold: str | None = None) -> Draft:
    """Return the heart study, with nothing frozen or registered."""
    files = template_files("params.yaml", "data/raw", "data/README.md")
    plan = files["params.yaml"].decode().replace("software: src/sequester", f"software: {software}")
    if withhold is not None:
        plan = plan.replace("\n  id: ", f"\n{entry('withhold', withhold, _WITHHOLD)}\n  id: ")
    files["params.yaml"] = f"{SCHEMA_LINE}\n{plan}".encode()
    return Draft({**files}, ["The heart example: four hospitals' data, credited in data/README.md"])


def draft_from(request: Request, *, title: str, software: str) -> Draft:
    """Check the flags and the tables as the pipeline will read them, and word the plan."""
    request = request.completed()
    request.check()
    sources = read_sources(request)
    tables = [source.table for source in sources.values()]
    request = request.with_labels_of(tables[0])
    request.check()
    for name, source in sources.items():
        if request.weight and (name != "development" or source.table.has(request.weight)):
            read_sampling(source.table, request.weight, request.stratum, setting=flag_for)
    for column in request.categorical:
        tables[0].column(column, setting="--categorical")
    headers = {key: header or key for table in tables for key, header in table.headers.items()}
    if not request.has_predictions_apart:
        request.check_values(headers)
    outcome, classes = outcome_section(request, tables)
    if request.withhold and classes and "classes" in READERS[outcome["task"]].task.options:
        outcome["classes"] = classes  # the study may never see a table that has them all
    reader, raw = READERS[outcome["task"]], raw_files(request, sources)
    test = {"file": sources["test"].name} if "test" in sources else request.test_rule()
    needs_threshold = False
    if request.is_supplied:
        supplied = supplied_model(request, sources, classes)
        place = f"models/{next(iter(supplied.files))}" if supplied.files else "each set's own table"
        summary = f"predictions in {place}"
        model = _Model("supplied", supplied.keys, summary, supplied.files, supplied.notes)
        needs_threshold, headers = supplied.needs_threshold, supplied.headers | headers
    elif reader.starter.script is not None:
        model = _starter_command(request, reader.starter, tables[0])
    else:
        split_by = test.get("column") if isinstance(test, dict) else None
        features = choose_features(request, tables, split_by=split_by)
        model = _default_model(request, reader.starter_for(outcome), features)

    text = plan_text(
        title=title,
        software=software,
        data=_data_section(request, sources, model)
        | {"missing": _missing_section(request, headers)},
        outcome=outcome,
        reader=reader,
        test=test,
        model_name=model.name,
        model=model.keys,
        left_out=model.left_out,
        threshold=request.threshold,
        needs_threshold=needs_threshold,
        subgroups=request.subgroup,
        indeterminate=request.indeterminate_as,
    )
    plan = parse_plan(text, source="the plan that these flags give")
    notes = model.notes + _check_test_rule(plan, tables[0], request)
    files: dict[str, Path | bytes] = {f"data/raw/{name}": path for name, path in raw.items()}
    files |= {f"models/{name}": content for name, content in model.files.items()}
    files["params.yaml"] = text.encode()
    summary_lines = _summary(plan, sources, classes, model)
    read = {source.name: source.table for source in sources.values()}
    linked = frozenset(f"data/raw/{name}" for name in raw.keys() - read.keys() if request.link)
    return Draft(files, summary_lines, notes, _originals(request, raw), read, linked)


def _missing_section(request: Request, headers: dict[str, str]) -> dict[str, list[str]]:
    request.check_values(headers)
    as_typed = set(map(column_key, [*request.identity_columns, *request.files]))
    as_typed |= {*request.reader.own_columns, request.reader.task.own_column or ""}
    codes = {headers[key]: request.missing_codes(key) for key in headers if key not in as_typed}
    return {header: listed for header, listed in codes.items() if listed}


def _data_section(request: Request, sources: dict[str, InputTable], model: _Model) -> Json:
    names = {name: source.name for name, source in sources.items() if name != "test"}
    section = {
        "development": names.pop("development", None),
        "external": names,
        "id": request.id,
        "subject": request.subject,
        "weight": request.weight,
        "stratum": request.stratum,
        "categorical": request.categorical,
        "files": request.files,
        "withhold": request.withhold,
        "read": {},
        "read_by_file": {},
    }
    if request.withhold:
        return section  # every table is written again, as plain CSV
    settings = {key: value for key, value in asdict(request.read).items() if value is not None}
    if settings and "predictions" in model.keys and bytes in map(type, model.files.values()):
        # The tables written here are plain CSV, however the user's own were saved.
        return section | {"read_by_file": {source.name: settings for source in sources.values()}}
    return section | {"read": settings}


def _starter_command(request: Request, starter: StarterModel, table: Table) -> _Model:
    """Return a script that finds nothing, and shows what a model reads and writes."""
    if not request.files:
        raise InputError(
            "--files is missing; name the column of the images' paths, which in COCO JSON is "
            "file_name. Or name predictions made elsewhere with --predictions."
        )
    features = [*request.files, *(name for flag in request.features for name in flag.split(","))]
    for name in features:
        table.column(name, setting="--features")
    keys = {"predict": "python models/predict.py {features} {out}", "features": features}
    script = Path(__file__).parent / "starters" / str(starter.script)
    summary = "a placeholder that finds nothing: put yours in models/predict.py"
    return _Model(starter.name, keys, summary, {"predict.py": script.read_bytes()})


def _default_model(request: Request, starter: StarterModel, features: Features) -> _Model:
    if not features.names:
        if not request.files or starter.placeholder is None:
            reasons = [f"{name} ({reason})" for name, reason in features.left_out.items()]
            raise InputError(
                f"No column is left to learn from{': ' if reasons else ''}{listing(reasons)}. "
                "Name some with --features, or predictions made elsewhere with --predictions."
            )
        keys = {"estimator": starter.placeholder, "preprocess": False, "features": request.files}
        return _Model("placeholder", keys, "a placeholder that ignores the files: name your own")

    keys = dict(starter.keys)
    is_every_column = not (request.features or request.files or features.left_out)
    if not is_every_column or len(features.names) <= _MOST_FEATURES_LISTED:
        keys["features"] = features.names
    notes = []
    if starter.needs and find_spec(starter.needs[0]) is None:
        notes.append(starter.needs[1])
    name = starter.name
    summary = f"{name} regression on {counted(len(features.names), 'feature')}"
    summary += f" ({listing(features.names, most=8)})"
    return _Model(name, keys, summary, notes=notes, left_out=features.left_out)


def _check_test_rule(plan: Plan, development: Table, request: Request) -> list[str]:
    """Refuse a rule that leaves one side empty, and warn of one that may part a person's rows."""
    if "test" not in plan.held_out or plan.split.test_file is not None:
        return []
    cases = CaseTable(development, normalised_rows(development, plan, columns=()))
    (flag,) = request.given("test", "test_site", "test_from") or ["--test"]
    try:
        chosen = draw_test_set(cases, plan) if plan.split.rule is None else meets_rule(cases, plan)
    except InputError as error:
        message = str(error)
        for key in ("split.test.column", "split.test.values", "split.test"):
            message = message.replace(key, flag)
        raise InputError(message) from None
    if chosen.all() or not chosen.any():
        raise InputError(
            f"{flag} picks {'every' if chosen.any() else 'no'} row of {development.source}; "
            "change it so that both sides have cases."
        )
    known = [*request.identity_columns, *request.outcome_columns, *request.files]
    known += request.reader.own_columns
    parts = (ComparedTable.of(development.take(rows)) for rows in (~chosen, chosen))
    way_on = "set data.subject to it before the first `dvc repro`"
    if request.withhold:
        way_on = "remove the study and the vault, and make them again with --subject"
    return [
        f"{crossing} If it names people, {way_on}."
        for crossing in crossing_ids(*parts, names=("development", "test"), known=known)
    ]


def _originals(request: Request, raw: dict[str, Path]) -> list[Path]:
    """Return the given tables, and the top folders of the files that they name."""
    tops = [
        path.parents[name.count("/") - 1] if "/" in name else path for name, path in raw.items()
    ]
    return list(dict.fromkeys([*tops, *filter(None, [request.predictions])]))


def _summary(
    plan: Plan, sources: dict[str, InputTable], classes: list[str] | None, model: _Model
) -> list[str]:
    lines = [
        f"{name}: {counted(len(source.table.cells), 'row')} "
        + (
            f"in {source.path.name}, as given"
            if plan.data.withhold
            else f"in data/raw/{source.name}"
        )
        for name, source in sources.items()
    ]
    if rule := plan.split.rule:
        which = f"from {rule.start} on" if rule.start else listing(rule.values or ())
        lines += [f"test: the rows whose {rule.column} is {which}"] if rule.column else []
    elif plan.split.test:
        unit = "subjects" if plan.data.subject else "rows"
        lines.append(f"test: {plan.split.test:.0%} of the development {unit}, drawn at random")
    columns = [f"{plan.outcome.labels}*"] if plan.outcome.labels else plan.outcome.columns
    outcome = f"{plan.outcome.task}, in {' and '.join(columns)}"
    lines.append(f"outcome: {outcome}" + (f" ({listing(classes, most=8)})" if classes else ""))
    lines.append(f"model: {model.summary}")
    if model.left_out:
        reasons = [f"{name} ({reason})" for name, reason in model.left_out.items()]
        lines.append(f"left out: {listing(reasons, most=8)}")
    return lines
