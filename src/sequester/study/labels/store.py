"""The stored held-out labels, which open only for what the ledger has recorded."""

import hashlib
from collections.abc import Callable

from sequester.analysis.inputs import Truth
from sequester.errors import RefusedError
from sequester.metrics.arrays import FloatArray
from sequester.schema.entries import AttemptBody
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.sets.sources import as_typed, normalised_rows, outcome_columns
from sequester.study.sets.store import StoredSets, read_parquet
from sequester.tables import Table
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.freeze import Freeze


class LabelStore:
    """The labels that the split stage wrote, for one study."""

    def __init__(self, stored: StoredSets) -> None:
        self._stored = stored
        self._tables: dict[str, Table] = {}

    def commitment(self, name: str) -> dict[str, str]:
        """Return the digests of a set's id and outcome columns, to compare with its freeze."""
        plan = self._stored.plan
        subjectless = plan.model_copy(
            update={"data": plan.data.model_copy(update={"subject": None})}
        )
        return normalised_rows(self._table(name), subjectless, outcome_columns(plan)).column_digests

    def open(self, attempt: Entry[AttemptBody]) -> Truth:
        """Return the outcomes of the set that a recorded attempt names."""
        study = self._stored.study
        if attempt.kind != "attempt" or attempt.id not in study.ledger.in_files():
            raise RefusedError("Held-out labels open only for an attempt that the ledger holds.")
        outcome = outcome_in(study.plan, self._stored.manifest.classes)
        truth: Truth = reader_of(study.plan).read(self._table(attempt.body["set"]), outcome)
        return truth

    def refuse_misfit(self, name: str, predictions: FloatArray) -> None:
        """Refuse predictions that would fail in the look, such as masks of another shape."""
        plan = self._stored.plan
        outcome = outcome_in(plan, self._stored.manifest.classes)
        reader_of(plan).refuse_misfit(self._table(name), outcome, predictions)

    def disclose(self, freeze: Freeze, *, render: Callable[[Table], bytes], reason: str) -> bytes:
        """Return a file made of a set's labels, once a disclosure with its digest is recorded."""
        content = render(as_typed(self._table(freeze.set), self._stored.plan))
        body = freeze.disclosure(reason) | {"file": hashlib.sha256(content).hexdigest()}
        self._stored.study.ledger.append("disclosure", body)
        return content

    def _table(self, name: str) -> Table:
        """Read a set once, so that what opens is what its commitment was made of."""
        if name not in self._tables:
            study = self._stored.study
            path = study.labels / study.plan.held_out[name] / f"{name}.parquet"
            self._tables[name] = self._stored.as_table(name, read_parquet(path))
        return self._tables[name]
