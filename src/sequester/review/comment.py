"""A study's changes as Markdown that fits a pull-request comment."""

import re

from sequester.errors import counted
from sequester.files import Json
from sequester.review.diff import worse_metrics

_MOST_ITEMS = 25
_MOST_CHARACTERS = 300
_CAUSES = ("plan", "code", "data")
_AS_COMMITTED = (
    "**The head was not run.** Its numbers are those of its stored report, which may be older "
    "than the changes below."
)
_SHOWN_KINDS = {
    "freeze": "Freeze",
    "registration": "Registration",
    "look": "Look",
    "disclosure": "Disclosure",
}


def as_markdown(changes: Json) -> str:
    """Put the use of held-out sets first, then the metrics, then their causes."""
    base, head = (_revision(changes[side]) for side in ("base", "head"))
    sections = [
        f"## Evaluation: {head} against {base}",
        *_trail(changes),
        *_news(changes["news"]),
        *_validation(changes),
        "### What changed",
        _causes(changes),
    ]
    return "\n\n".join(sections) + "\n"


def _revision(side: Json) -> str:
    if side["revision"] is None:
        return "the work tree"
    return _code(side["commit"][:8] if side["revision"] == side["commit"] else side["revision"])


def _trail(changes: Json) -> list[str]:
    events = changes["events"]
    # A look has two results. The later one has the intervals.
    results = {each["set"]: each for each in events if _is_first_result(each)}
    lines = []
    for event in events:
        if event["kind"] == "result" and not event["is_routine"] and "diverged" in event["text"]:
            lines.append(f"**Diverged replay** of {_code(event['set'])}: {_code(event['text'])}")
        elif event["kind"] == "result" and event["text"].startswith("Corrected"):
            lines.append(f"**Correction** of {_code(event['set'])}: {_code(event['text'])}")
        elif event in results.values():
            lines.append(f"**Result**, {_code(event['set'])}: {_code(event['text'])}")
        elif event["kind"] in _SHOWN_KINDS:
            lines.append(_event(event))
    if changes["absent_entries"]:
        lines.append(
            f"**Missing:** the head lacks {changes['absent_entries']:,} of the base's ledger "
            "entries. Merge the base, or run `sequester sync`."
        )
    replays = {event["set"] for event in events if event["kind"] == "replay"}
    replayed = (
        [f"{counted(len(replays), 'set')} replayed, which spends nothing."] if replays else []
    )
    if not lines:
        return [" ".join(["No new registration, look or freeze.", *replayed])]
    alert = ["[!WARNING]", "**The record of held-out sets has changed.**"]
    items = _bullets(list(dict.fromkeys(lines))).splitlines()
    return ["\n".join(f"> {line}" for line in [*alert, *items]), *replayed]


def _is_first_result(event: Json) -> bool:
    is_replay = event["is_routine"] or event["text"].startswith(("Replay", "Corrected"))
    return event["kind"] == "result" and not is_replay


def _news(news: Json | None) -> list[str]:
    if not news or not news["events"]:
        return []
    shown = [_event(event) for event in news["events"] if event["kind"] in _SHOWN_KINDS]
    lines = [
        "[!NOTE]",
        f"**Other branches have news:** {counted(len(news['events']), 'event')} that this one "
        "lacks. To take them in, run `git fetch`, `sequester sync` and `dvc repro`, and commit.",
        *_bullets([*map(_code, news["standings"]), *dict.fromkeys(shown)]).splitlines(),
    ]
    return ["\n".join(f"> {line}" for line in lines)]


def _event(event: Json) -> str:
    kind = "Refreeze" if event["text"].startswith("Froze again") else _SHOWN_KINDS[event["kind"]]
    line = f"**{kind}**, {_code(event['set'])}"
    if event["standing"]:
        line += (
            f", **{event['standing']}**"
            if event["standing"] == "post hoc"
            else f", {event['standing']}"
        )
    line += f", by {_code(event['actor'])} on {event['time'][:10]}"
    if event["kind"] != "look":
        line += f": {_code(event['text'])}"
    return f"{line}. Reason: {_code(event['reason'])}" if event["reason"] else line


def _validation(changes: Json) -> list[str]:
    base, head, validation = changes["base"], changes["head"], changes["validation"]
    if base["predictions"] is None:
        return ["### Validation", "The base has no study here, so there is nothing to compare."]
    sources = (
        f"<sub>Predictions of the base: {_plain(base['predictions'])}. "
        f"Of the head: {_plain(head['predictions'])}.</sub>"
    )
    if validation is None:
        return ["### Validation", "The two sides have no results of the same kind.", sources]
    metrics = validation["metrics"].values()
    others = _table([each for each in metrics if not each["leading"]], validation["level"])
    return [
        f"### Validation: {_summary(changes)}",
        *[_AS_COMMITTED] * _is_as_committed(changes),
        _design(validation),
        _table([each for each in metrics if each["leading"]], validation["level"]),
        f"<details><summary>Other metrics</summary>\n\n{others}\n\n</details>",
        sources,
    ]


def _is_as_committed(changes: Json) -> bool:
    is_changed = any(changes[part] for part in _CAUSES)
    return is_changed and bool(changes["head"]["predictions"].startswith("not available"))


def _summary(changes: Json) -> str:
    words = [each["word"] for each in changes["validation"]["metrics"].values() if each["leading"]]
    counts = {"worse": len(worse_metrics(changes)), "better": words.count("better")}
    if any(counts.values()):
        return ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if _is_as_committed(changes):
        return "not checked"
    return "within noise" if "within noise" in words else "unchanged"


def _design(validation: Json) -> str:
    before, after = validation["n"]["before"], validation["n"]["after"]
    if validation["paired"]:
        return (
            f"Paired on the same {counted(after, 'case')}. The intervals cover the sampling of "
            "cases, not the luck of training, and each metric is judged alone."
        )
    return (
        f"The comparison is **unpaired**: the cases differ, or one side's predictions are missing "
        f"({before:,} cases before, {after:,} after). Where the sides share cases, the intervals "
        "are too wide."
    )


def _table(metrics: list[Json], level: float) -> str:
    rows = [
        f"| Metric | Before | After | Change ({level * 100:g}% interval) | |",
        "|---|--:|--:|--:|---|",
    ]
    for each in metrics:
        change = each["change"]
        text = _number(change["estimate"], "+")
        if each["word"] != "unchanged" and (change["low"], change["high"]) != (None, None):
            text += f" ({_number(change['low'], '+')} to {_number(change['high'], '+')})"
        word = f"**{each['word']}**" if each["word"] in ("better", "worse") else each["word"]
        cells = [each["label"], _number(each["before"]), _number(each["after"]), text, word]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _number(value: float | None, sign: str = "") -> str:
    """Give three decimals, and more where those would show a small number as 0."""
    if value is None:
        return "n/a"
    return f"{value:{sign}.1g}" if 1e-9 < abs(value) < 5e-4 else f"{value:{sign}z.3f}"


def _causes(changes: Json) -> str:
    parts = [
        f"**{part.capitalize()}**\n{_bullets([_code(item) for item in changes[part]])}"
        if changes[part]
        else f"**{part.capitalize()}:** no change."
        for part in _CAUSES
    ]
    return "\n\n".join(parts)


def _bullets(items: list[str]) -> str:
    rest = [f"and {len(items) - _MOST_ITEMS:,} more"] if len(items) > _MOST_ITEMS else []
    return "\n".join(f"- {item}" for item in [*items[:_MOST_ITEMS], *rest])


def _code(text: str) -> str:
    """Quote users' text as a code span, in which no markup, link or mention takes effect.

    >>> _code("a `b`\\n@c")
    '`` a `b` @c ``'
    """
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[:_MOST_CHARACTERS]}..."
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def _plain(source: str) -> str:
    """Quote the part of a source that repeats an error, since that may hold users' text."""
    start, _, cause = source.partition(" (")
    return f"{start}: {_code(cause.removesuffix(')'))}" if cause else start
