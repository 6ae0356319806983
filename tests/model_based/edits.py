"""Ordinary edits of the plan, the data and the model files. Each returns what it did, or None."""

from model_based.files import (
    MISSING_CODE,
    PEOPLE,
    SITES,
    SUPPLIED,
    Sheet,
    development_file,
    held_out,
    new_person,
    new_score,
    number_in,
    person_of,
)

COHORT_NAMES = ("north", "south", "east", "west")
TABLES = {"main.csv": range(1, 61), "one.csv": range(101, 125), "two.csv": range(201, 225)}
TEST_RULES = (0, 0.3, 0.4, *({"column": "site", "values": [site]} for site in SITES))
LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression", "features": ["a", "b"]}


def start(files, rng):
    """Write a new study's tables, predictions and plan."""
    prefix = rng.choice(["", "P"])
    for name, people in TABLES.items():
        rows = [new_person(rng, person, prefix=prefix) for person in people]
        files.save(f"data/raw/{name}", Sheet(rows))
    everyone = [person for people in TABLES.values() for person in people]
    for model in SUPPLIED:
        rows = [{"id": f"{prefix}{each}", "score": new_score(rng, each)} for each in everyone]
        files.save(f"models/{model}.csv", Sheet(rows))
    test = rng.choice(TEST_RULES)
    cohorts = {"north": "one.csv"} if not test or rng.random() < 0.5 else {}
    plan = {
        "format": 1,
        "software": "requirements.txt",
        "study": {},
        "data": {"development": "main.csv", "external": cohorts, "id": "id", "missing": {}},
        "outcome": {"task": "binary", "column": "y", "positive": "yes"},
        "split": {"seed": 0, "test": test, "validation": {"method": "kfold", "folds": 2}},
        "models": {},
        "evaluation": {"threshold": 0.5, "goals": [], "max_looks": rng.choice([2, 9, 9, 9])},
        "intervals": {"n_resamples": 100},
        "benchmark": {},
    }
    _evaluate(plan, "fitted" if rng.random() < 0.15 else "first", against=None)
    goals = _new_goals(plan, rng)
    files.save_plan(plan)
    model = plan["evaluation"]["model"]
    return f"start: ids like {prefix}1, test {test}, cohorts {cohorts}, model {model}, {goals}"


def plan_edit(change):
    def edit(files, rng):
        plan = files.plan()
        done = change(plan, rng)
        sets = {*held_out(plan), *(["external"] if plan["data"]["external"] else [])}
        goals = plan["evaluation"]["goals"]
        goals[:] = [goal for goal in goals if goal["set"] in sets]
        files.save_plan(plan)
        return done

    return edit


def _evaluate(plan, model, *, against):
    plan["models"] = {
        name: dict(LOGISTIC, features=["a", "b"])
        if name == "fitted"
        else {"predictions": f"{name}.csv"}
        for name in filter(None, (model, against))
    }
    plan["evaluation"] |= {"model": model, "against": against}


def _new_goals(plan, rng):
    sets = [*held_out(plan), *(["external"] if plan["data"]["external"] else [])]
    plan["evaluation"]["goals"] = goals = [
        {"set": name, "metric": "auc", "above": rng.choice([0.5, 0.6])}
        for name in rng.sample(sets, min(len(sets), rng.randint(1, 2)))
    ]
    return "goals " + ", ".join(f"{goal['set']} above {goal['above']}" for goal in goals)


change_goals = plan_edit(_new_goals)


@plan_edit
def change_model(plan, rng):
    model, against = rng.sample([*SUPPLIED, "fitted"] if rng.random() < 0.4 else SUPPLIED, 2)
    against = against if rng.random() < 0.3 else None
    _evaluate(plan, model, against=against)
    return f"evaluate {model} against {against}"


@plan_edit
def change_threshold(plan, rng):
    threshold = rng.choice([0.4, 0.5, 0.6, {"sensitivity": 0.8}])
    plan["evaluation"]["threshold"] = threshold
    return f"threshold {threshold}"


@plan_edit
def change_seed(plan, rng):
    plan["split"]["seed"] = rng.randrange(3)
    return f"seed {plan['split']['seed']}"


@plan_edit
def change_test(plan, rng):
    plan["split"]["test"] = rng.choice(TEST_RULES)
    return f"split.test {plan['split']['test']}"


@plan_edit
def add_cohort(plan, rng):
    cohorts = plan["data"]["external"]
    spare = sorted(TABLES.keys() - {plan["data"]["development"], *cohorts.values()})
    if not spare:
        return None
    name = rng.choice([name for name in COHORT_NAMES if name not in cohorts])
    cohorts[name] = rng.choice(spare)
    return f"add the cohort {name}: {cohorts[name]}"


@plan_edit
def drop_cohort(plan, rng):
    if not (cohorts := plan["data"]["external"]):
        return None
    name = rng.choice(sorted(cohorts))
    del cohorts[name]
    return f"drop the cohort {name}"


@plan_edit
def rename_cohort(plan, rng):
    if not (cohorts := plan["data"]["external"]):
        return None
    old = rng.choice(sorted(cohorts))
    new = rng.choice([name for name in COHORT_NAMES if name not in cohorts])
    cohorts[new] = cohorts.pop(old)
    for goal in plan["evaluation"]["goals"]:
        goal["set"] = new if goal["set"] == old else goal["set"]
    return f"rename the cohort {old} to {new}"


@plan_edit
def swap_development(plan, rng):
    data = plan["data"]
    if not (cohorts := data["external"]):
        return None
    name = rng.choice(sorted(cohorts))
    data["development"], cohorts[name] = cohorts[name], data["development"]
    return f"develop on {data['development']}, and make {cohorts[name]} the cohort {name}"


def toggle_missing_code(files, rng):
    """Declare the code and put it in a few cells, or stop declaring it."""
    plan, column = files.plan(), rng.choice(["a", "score"])
    if plan["data"]["missing"].pop(column, None):
        files.save_plan(plan)
        return f"stop declaring a missing code for {column}"
    plan["data"]["missing"][column] = [int(MISSING_CODE)]
    files.save_plan(plan)
    path = _some_table(files, rng) if column == "a" else _some_predictions(files, rng)
    sheet = files.read(path)
    for row in rng.sample(sheet.rows, len(sheet.rows) // 10):
        row[column] = MISSING_CODE
    files.save(path, sheet)
    return f"declare {MISSING_CODE} missing for {column}, and put it in a tenth of {path}"


def _some_table(files, rng):
    plan = files.plan()
    return rng.choice(sorted({development_file(plan), *held_out(plan).values()}))


def _some_predictions(files, rng):
    model = files.plan()["evaluation"]["model"]
    return f"models/{model if model in SUPPLIED else rng.choice(SUPPLIED)}.csv"


def align_predictions(files, rng):
    """Spell the predictions' ids as the data does, and score whoever is new."""
    ids = {
        person: row["id"]
        for path in files.in_folder("data/raw")
        for person, row in files.people(path).items()
    }
    for path in files.in_folder("models"):
        sheet = files.read(path)
        for row in sheet.rows:
            row["id"] = ids.get(person_of(row), row["id"])
        for person in sorted(ids.keys() - set(map(person_of, sheet.rows))):
            sheet.rows.append({"id": ids[person], "score": new_score(rng, person)})
        files.save(path, sheet)


def table_edit(change):
    def edit(files, rng):
        path = _some_table(files, rng)
        sheet = files.read(path)
        done = change(sheet, rng)
        files.save(path, sheet)
        align_predictions(files, rng)
        return done and f"{path}: {done}"

    return edit


@table_edit
def correct_cell(sheet, rng):
    row, column = rng.choice(sheet.rows), rng.choice(["y", "y", "a"])
    other_outcome = "no" if row["y"] == "yes" else "yes"
    row[column] = other_outcome if column == "y" else f"{rng.gauss(0, 1):.3f}"
    return f"correct {column} of {row['id']}"


@table_edit
def withdraw_rows(sheet, rng):
    gone = [sheet.rows.pop(rng.randrange(len(sheet.rows))) for _ in range(rng.randint(1, 3))]
    return f"withdraw {', '.join(row['id'] for row in gone)}"


def _recruit(sheet, rng, n):
    """New people, with the table's columns and its way of writing ids."""
    pattern = sheet.rows[0]
    number, first = number_in(pattern["id"]), rng.randrange(1000, PEOPLE - n)
    rows = [pattern | new_person(rng, person) for person in range(first, first + n)]
    for row in rows:
        renumbered = number - number % PEOPLE + person_of(row)
        row["id"] = pattern["id"].replace(str(number), str(renumbered), 1)
    return rows


def _recruiting(change):
    """Draw again until the recruits are people whom no table or branch has held."""

    def edit(files, rng):
        path = _some_table(files, rng)
        sheet = files.read(path)
        n, keep = change(sheet, rng)
        rows = _recruit(sheet, rng, n)
        while files.recruited & set(map(person_of, rows)):
            rows = _recruit(sheet, rng, n)
        files.recruited |= set(map(person_of, rows))
        sheet.rows = keep + rows
        files.save(path, sheet)
        align_predictions(files, rng)
        return f"{path}: keep {len(keep)} rows, and add {n} new people from {rows[0]['id']}"

    return edit


@_recruiting
def add_rows(sheet, rng):
    return rng.randint(2, 8), sheet.rows


@_recruiting
def replace_people(sheet, rng):
    return len(sheet.rows), []


@table_edit
def add_column(sheet, rng):
    column = rng.choice(["age", "weight"])
    if column in sheet.rows[0]:
        return None
    for row in sheet.rows:
        row[column] = str(rng.randrange(40, 90))
    return f"add the column {column}"


def _respell_ids(sheet, rng):
    for row in sheet.rows:
        old = row["id"]
        if old[0].isalpha():
            row["id"] = old.swapcase()
        else:
            row["id"] = old.removesuffix(".0") if old.endswith(".0") else f"{old}.0"
    return f"write ids like {sheet.rows[0]['id']}"


def _shuffle(sheet, rng):
    rng.shuffle(sheet.rows)
    return "shuffle"


def _change_line_ends(sheet, rng):
    sheet.line_end = "\r\n" if sheet.line_end == "\n" else "\n"
    return f"end lines with {sheet.line_end!r}"


def _change_delimiter(sheet, rng):
    sheet.delimiter = ";" if sheet.delimiter == "," else ","
    return f"separate with {sheet.delimiter}"


def _resave(sheet, rng):
    ways = rng.sample([_respell_ids, _shuffle, _change_line_ends, _change_delimiter], 2)
    return ", ".join(way(sheet, rng) for way in ways)


resave_table = table_edit(_resave)


@table_edit
def export_again(sheet, rng):
    """The same people out of another program, which spells ids and rounds in its own way."""
    for row in sheet.rows:
        row["b"] = f"{float(row['b']) + rng.gauss(0, 0.05):.3f}"
    return f"measure b again, {_respell_ids(sheet, rng)}"


@table_edit
def renumber(sheet, rng):
    offset = PEOPLE * rng.randint(1, 9)
    for row in sheet.rows:
        row["id"] = row["id"].replace(str(number_in(row["id"])), str(offset + person_of(row)), 1)
    return f"renumber, with ids like {sheet.rows[0]['id']}"


def resave_predictions(files, rng):
    path = _some_predictions(files, rng)
    sheet = files.read(path)
    done = _resave(sheet, rng)
    files.save(path, sheet)
    return f"{path}: {done}"


def change_predictions(files, rng):
    path, plan = _some_predictions(files, rng), files.plan()
    sheet, table = files.read(path), _some_table(files, rng)
    people, rule = files.people(table), plan["split"]["test"]
    rows = [row for row in sheet.rows if person_of(row) in people]
    if table == development_file(plan) and isinstance(rule, dict) and rng.random() < 0.5:
        rows = [row for row in rows if people[person_of(row)]["site"] not in rule["values"]]
    rows = rng.sample(rows, rng.choice([1, 2, len(rows)]))
    for row in rows:
        row["score"] = new_score(rng, person_of(row))
    files.save(path, sheet)
    return f"{path}: new scores for {len(rows)} of {table}, such as {rows[0]['id']}"


WEIGHTS = {
    change_model: 4,
    change_threshold: 3,
    change_goals: 2,
    change_seed: 2,
    change_test: 5,
    add_cohort: 3,
    drop_cohort: 2,
    rename_cohort: 2,
    swap_development: 2,
    toggle_missing_code: 2,
    correct_cell: 4,
    withdraw_rows: 3,
    add_rows: 2,
    replace_people: 1,
    add_column: 1,
    resave_table: 3,
    export_again: 2,
    renumber: 1,
    resave_predictions: 1,
    change_predictions: 4,
}
