"""What was planned, when, and what has been seen since."""

from collections.abc import Iterator

from sequester.files import Json
from sequester.report import custody, versions
from sequester.report.amendments import in_full
from sequester.report.blocks import Block, Bullets, Cell, Heading, Paragraph, ReportTable, Row
from sequester.report.goals import claim, outcome_of
from sequester.report.numbers import Scale, moment
from sequester.report.view import View
from sequester.schema.results import LEADING_METRICS
from sequester.trail.ledger.entry import short
from sequester.trail.records.registration import pinned_path

SHORT_DIGEST = 16

LIMITS = (
    "A registration is its author's word that nobody had seen the result. The ledger cannot see a "
    "file opened in a notebook, nor a clone that was deleted before any push.",
    "Times come from the author's clock and names from git's settings. Whoever owns the repository "
    "can rewrite it, up to the last signature, outside timestamp or copy that others hold.",
    "It does not show that the labels are right, that the cases resemble future ones, or that a "
    "model made elsewhere never saw them.",
    "It does not establish compliance with any regulation or reporting guideline.",
)
_OF_CUSTODY = (
    "The vault's signatures show which looks it made. They cannot show that no developer had the "
    "data before the vault did, or by another way, nor that the custodian kept it to themselves."
)


def blocks(view: View) -> Iterator[Block]:
    """List the looks, the deviations, the history and the digests, then the trail's limits."""
    events = view.summary["events"]
    yield from in_brief(view)
    if not any(event["reason"] for event in events):
        yield Paragraph("No deviation or disclosure is recorded.")
    if events:
        yield _history(events)
    yield from _digests(view)
    yield Heading("What the trail cannot prove")
    yield Bullets([_OF_CUSTODY, *LIMITS[1:]] if view.custody else LIMITS)
    yield from _signatures(events)


def in_brief(view: View) -> Iterator[ReportTable]:
    """List the looks, and whatever needed a reason."""
    if looks := view.summary["looks"]:
        yield _looks(view, looks)
    yield from versions.tables(view)
    yield from custody.tables(view)
    rows = [
        [_when(event), event["set"] or "", event["text"], event["reason"]]
        for event in view.summary["events"]
        if event["reason"]
    ]
    if rows:
        head = ["Time (UTC)", "Set", "What happened", "Reason given"]
        yield ReportTable("Deviations and disclosures", head, rows, layout="words")


def _looks(view: View, looks: list[Json]) -> ReportTable:
    rows: list[Row] = []
    for look in looks:
        style = view.sets[look["set"]].style if look["set"] in view.sets else None
        has_standing = look["looked"] or not look["superseded"]
        rows.append(
            [
                Cell(look["set"], short(look["registration"]), style),
                moment(look["registered"]),
                moment(look["looked"]) if look["looked"] else "no",
                Cell(look["standing"] if has_standing else "none", tag=_fate(view, look)),
                _recorded(view, look),
            ]
        )
    head = ["Registration", "Registered (UTC)", "Looked (UTC)", "Standing", "Recorded result"]
    return ReportTable("Every registration and its look", head, rows, layout="words")


def _fate(view: View, look: Json) -> str:
    if look["set"] not in view.sets:
        return "left the plan"
    return "superseded" if look["superseded"] else ""


def _recorded(view: View, look: Json) -> Cell:
    results = look["results"]
    if results is None:
        return Cell("", "no result was recorded" if look["looked"] else "")
    name = next(
        name for name in (*LEADING_METRICS, *results["metrics"]) if name in results["metrics"]
    )
    is_earlier = look["superseded"]
    main = look.get("main", {}) if is_earlier else {}
    goals = [
        f"{claim(view, in_full(goal, main), of_earlier_plan=is_earlier)}: {outcome_of(goal)}"
        + (f", {Scale(goal['metric'], goal['difference']).text(goal)}" if _adds(goal, name) else "")
        for goal in results["goals"] or ()
    ]
    label = view.label(name, with_period=not is_earlier)
    text = f"{label} {Scale(name).text(results['metrics'][name])}"
    return Cell(text, "; ".join([f"n = {results['n']:,}", *goals]))


def _adds(goal: Json, shown: str) -> bool:
    """Tell whether a goal was judged on another number than the one that is shown."""
    is_other = goal["difference"] or goal["metric"] != shown or "where" in goal
    return goal["estimate"] is not None and is_other


def _when(event: Json) -> Cell:
    return Cell(moment(event["time"]), short(event["id"]))


def _history(events: list[Json]) -> ReportTable:
    actors = list(dict.fromkeys(event["actor"] for event in events))
    rows = [
        [
            Cell(moment(event["time"])),
            event["set"] or "",
            Cell(event["text"], tag=_departure(event["standing"])),
            str(actors.index(event["actor"]) + 1),
            short(event["id"]),
            short(event["commit"] or ""),
        ]
        for event in events
    ]
    notes = [
        *(f"By {number}: {actor}" for number, actor in enumerate(actors, start=1)),
        "Replays that agree, signatures and timestamps are left out; `sequester log` lists them.",
    ]
    head = ["Time (UTC)", "Set", "Event", "By", "Entry", "Commit"]
    return ReportTable("The ledger, oldest first", head, rows, notes, layout="words")


def _departure(standing: str | None) -> str:
    return "" if standing in (None, "pre-specified") else str(standing)


def _digests(view: View) -> Iterator[ReportTable]:
    sets: dict[tuple[str, str], dict[str, None]] = {}
    for each in view.held_out:
        for named in _digests_of(view.summary["freezes"].get(each.name), view.look_of(each)):
            sets.setdefault(named, {})[each.name] = None
    if sets:
        rows = [[what, ", ".join(names), value] for (what, value), names in sets.items()]
        rows.sort(key=lambda row: row[0])
        note = (
            f"Digests are the first {SHORT_DIGEST} digits of SHA-256; the ledger holds them whole."
        )
        head = ["What", "For", "Digest or version"]
        yield ReportTable("Digests and versions", head, rows, [note], layout="words")


def _digests_of(freeze: Json | None, look: Json | None) -> Iterator[tuple[str, str]]:
    digests = {"Frozen cases": freeze and freeze["digest"]}
    if look is not None:
        pins = look["digests"]
        digests["Training data"] = pins["training"]
        digests |= {f"Model {name}": digest for name, digest in look["models"].items()}
        digests |= {f"Predictions of {name}": each for name, each in pins["predictions"].items()}
        digests |= {f"File {pinned_path(name)}": digest for name, digest in pins["code"].items()}
        software = ", ".join(
            f"{name} {version}" for name, version in sorted(look["software"].items())
        )
        yield "Software at registration", software
    yield from ((what, str(digest)[:SHORT_DIGEST]) for what, digest in digests.items() if digest)


def _signatures(events: list[Json]) -> Iterator[Block]:
    yield Heading("Signatures", anchor="signatures")
    if events:
        newest = events[-1]
        yield Paragraph(
            f"The newest ledger event in this report is {newest['id']}, of "
            f"{moment(newest['time'])} UTC."
        )
    yield Paragraph(
        "Signatures are kept in the ledger, so that signing does not change this report. To sign, "
        "run `sequester sign --meaning author` (or review, or approval). To check who signed, when "
        "and with what meaning, run `sequester verify` and `sequester log`. On paper:"
    )
    rows = [[meaning, "", "", ""] for meaning in ("Author", "Review", "Approval")]
    yield ReportTable("", ["Meaning", "Name", "Date", "Signature"], rows, layout="form")
