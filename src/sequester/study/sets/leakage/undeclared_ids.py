"""Finding a column that seems to name people, although the plan does not keep its rows together."""

import re
from collections.abc import Sequence

import pyarrow.compute as pc

from sequester.study.sets.leakage.compared import ComparedColumn, ComparedTable, among
from sequester.study.sets.leakage.shared_ids import just_numbered
from sequester.tables import column_key
from sequester.tables.table import UNNAMED_PREFIX
from sequester.tables.text import Text, matches

_PEOPLE = "patient|subject|subj|person|participant|donor|individual|animal|speaker|family|household"
_NAMES_PEOPLE = re.compile(
    rf"(.*[\W_])?(({_PEOPLE})[\W_]?(id|no|nr|num|number|code|key|name|barcode)?"
    r"|(pat|pt|case)[\W_]?(id|no|nr|num|number)|mrn|pid|usubjid)\.?"
)
_NAMES_AN_ID = re.compile(r"(.*[\W_])?(id|uid|uuid|eid|case)|id[\W_].*")
_FRACTION = r"-?[0-9]*\.[0-9]+"
_DATE_OR_NUMBER = r"[-+0-9.,:/ etz]*"
_DIGEST = r"[0-9a-f-]{16,}"
_FEWEST_PEOPLE, _FEWEST_CODES = 5, 20


def crossing_ids(
    first: ComparedTable,
    second: ComparedTable,
    *,
    names: tuple[str, str],
    known: Sequence[str],
    may_renumber: bool = False,
) -> list[str]:
    """Describe each id-like column, other than the `known` ones, with values in both tables.

    With `may_renumber`, columns that count from 1 in each table are taken for unrelated.
    """
    left_out, findings = set(map(column_key, known)), []
    for key, theirs in second.columns.items():
        if key in left_out or key not in first.columns or key.startswith(UNNAMED_PREFIX):
            continue
        ours = first.columns[key]
        if not (_is_named_as_id(key) or (ours.holds_names and theirs.holds_names)):
            continue
        levels = _levels(theirs)
        shared = int(among(levels, ours.spelled).sum())
        if not shared or not any(_looks_like_ids(key, each) for each in (_levels(ours), levels)):
            continue
        if not (may_renumber and just_numbered(ours.cells) and just_numbered(theirs.cells)):
            findings.append(
                f"The column {second.header(key)!r} looks like an id, and {shared:,} of its "
                f"{len(levels):,} values in {names[1]} are in {names[0]} too."
            )
    return findings


def _is_named_as_id(key: str) -> bool:
    return bool(_NAMES_PEOPLE.fullmatch(key) or _NAMES_AN_ID.fullmatch(key))


def _levels(column: ComparedColumn) -> Text:
    levels = column.spelled.unique()
    return levels.filter(pc.not_equal(levels, ""))


def _looks_like_ids(key: str, levels: Text) -> bool:
    """Go by the header, or else by many codes of one form, such as P001 and P002."""
    fewest = _FEWEST_PEOPLE if _NAMES_PEOPLE.fullmatch(key) else _FEWEST_CODES
    if len(levels) < fewest or matches(levels, _FRACTION).any():
        return False
    if _is_named_as_id(key) or matches(levels, _DIGEST).all():
        return True
    forms = pc.replace_substring_regex(levels, "[0-9]+", "0").unique()
    is_coded = len(forms) == 1 and forms[0].as_py()[0].isalpha()
    return bool(is_coded and not matches(levels, _DATE_OR_NUMBER).all())
