"""How the ledger knows a case again: by its cohort and subject id, and by its content."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sequester.schema.entries import StoredCases
from sequester.trail.digests import digest_of
from sequester.trail.records.rows import Digests, NormalisedRows, isin
from sequester.trail.records.spellings import known_as

# Rows that coincide more often than this tell no cases apart, and their digests would be a
# thin disguise for their values. Such a table is known again only as a whole.
_MOST_COINCIDENCE = 1e-3
_FEWEST_KINDS_OF_ROW = 8


@dataclass(frozen=True)
class Contents:
    """A digest of each row over some columns, and the chance that two unrelated rows share it."""

    digests: Digests
    coincidence: float


@dataclass(frozen=True)
class Names:
    """The digests of each row's id and subject."""

    ids: Digests
    subjects: Digests


def names_in(records: Iterable["CaseDigests"], rows: NormalisedRows) -> Names:
    """Return the rows' ids and subjects as these records spell them."""
    records = list(records)
    if not records:
        return Names(rows.ids, rows.subjects)
    known = np.concatenate([each for cases in records for each in (cases.ids, cases.subjects)])
    ids = known_as(rows.cells[rows.identity[0]].tolist(), rows.ids, known)
    if len(rows.identity) == 1:
        return Names(ids, ids)
    return Names(ids, known_as(rows.cells[rows.identity[1]].tolist(), rows.subjects, known))


@dataclass(frozen=True)
class CaseDigests:
    """The cases of one ledger entry, in the order of their ids."""

    cohort: str
    """Names the source within which one subject id is one person."""
    named_by: str
    """The column that names the person: the subject's, or else the id's."""
    ids: Digests
    subjects: Digests
    contents: dict[tuple[str, ...], Contents]
    fingerprint: str | None
    """A digest of all rows together, whatever their ids and order."""
    known_as: Names | None = None
    """The ids and subjects as earlier entries spell them, where that differs."""
    moved_from: tuple[str, ...] = ()
    """Other cohorts, from which rows came here with their ids."""

    @classmethod
    def of(
        cls,
        rows: NormalisedRows,
        *,
        cohort: str,
        earlier: Iterable["CaseDigests"],
        moved_from: tuple[str, ...] = (),
    ) -> "CaseDigests":
        """Digest rows over the columns that vary, and over those that earlier entries used.

        The second keeps a case recognisable after a column is added.
        """
        earlier = list(earlier)
        varying = tuple(name for name, share in rows.agreement.items() if share < 1)
        contents, fingerprint = {}, None
        if varying:
            digests = rows.contents(varying)
            coincidence = rows.coincidence(varying, digests)
            if coincidence <= _MOST_COINCIDENCE and rows.is_hard_to_guess(varying):
                contents[varying] = Contents(digests, coincidence)
            if len(np.unique(digests)) >= _FEWEST_KINDS_OF_ROW:
                fingerprint = digest_of(_pack(np.sort(digests)))
        for columns, known in _known_contents(earlier).items():
            if columns not in contents and rows.has(columns):
                digests = rows.contents(columns)
                if isin(digests, known.digests).any():
                    contents[columns] = Contents(digests, known.coincidence)
        names = names_in(
            (cases for cases in earlier if cases.cohort in (cohort, *moved_from)), rows
        )
        is_as_typed = (names.ids == rows.ids).all() and (names.subjects == rows.subjects).all()
        respelled = None if is_as_typed else names
        return cls(
            cohort,
            rows.identity[-1],
            rows.ids,
            rows.subjects,
            contents,
            fingerprint,
            respelled,
            moved_from,
        )

    @property
    def names(self) -> list[Names]:
        """Every spelling of the ids and subjects, the typed one first."""
        return [Names(self.ids, self.subjects), *([self.known_as] if self.known_as else [])]

    def ids_as_in(self, other: "CaseDigests") -> Digests:
        """Return the ids, each in the spelling that another record has if it holds the case."""
        return np.where(isin(self.ids, other.ids), self.ids, self.names[-1].ids)

    def __len__(self) -> int:
        return len(self.ids)

    def to_json(self) -> StoredCases:
        """Return the stored form."""
        own_subjects = not np.array_equal(self.ids, self.subjects)
        stored: StoredCases = {
            "cohort": self.cohort,
            "named_by": self.named_by,
            "ids": _pack(self.ids),
            "subjects": _pack(self.subjects) if own_subjects else None,
            "contents": [
                {
                    "columns": list(columns),
                    "coincidence": content.coincidence,
                    "digests": _pack(content.digests),
                }
                for columns, content in self.contents.items()
            ],
            "fingerprint": self.fingerprint,
        }
        if (names := self.known_as) is not None:
            stored["known_as"] = {"ids": _pack(names.ids), "subjects": _pack(names.subjects)}
        if self.moved_from:
            stored["moved_from"] = list(self.moved_from)
        return stored

    @classmethod
    def from_json(cls, stored: StoredCases) -> "CaseDigests":
        """Read the stored form."""
        ids = _unpack(stored["ids"])
        subjects = ids if stored["subjects"] is None else _unpack(stored["subjects"])
        contents = {
            tuple(item["columns"]): Contents(_unpack(item["digests"]), item["coincidence"])
            for item in stored["contents"]
        }
        names = stored.get("known_as")
        respelled = (
            None if names is None else Names(_unpack(names["ids"]), _unpack(names["subjects"]))
        )
        return cls(
            stored["cohort"],
            stored["named_by"],
            ids,
            subjects,
            contents,
            stored["fingerprint"],
            respelled,
            tuple(stored.get("moved_from", ())),
        )


def _known_contents(records: Iterable[CaseDigests]) -> dict[tuple[str, ...], Contents]:
    grouped: dict[tuple[str, ...], list[Contents]] = {}
    for cases in records:
        for columns, content in cases.contents.items():
            grouped.setdefault(columns, []).append(content)
    return {
        columns: Contents(
            np.concatenate([content.digests for content in group]),
            max(content.coincidence for content in group),
        )
        for columns, group in grouped.items()
    }


def beyond_chance(matches: int, *, pairs: int, coincidence: float) -> bool:
    """Tell whether more rows match than chance explains, by four Poisson standard deviations.

    >>> beyond_chance(1, pairs=10_000, coincidence=1e-9)
    True
    >>> beyond_chance(3, pairs=10_000, coincidence=1e-4)
    False
    """
    expected = pairs * coincidence
    return bool(matches > expected + 4 * expected**0.5)


def _pack(digests: Digests) -> str:
    return base64.b64encode(digests.astype(">u8").tobytes()).decode()


def _unpack(text: str) -> Digests:
    return np.frombuffer(base64.b64decode(text), dtype=">u8").astype(np.uint64)
