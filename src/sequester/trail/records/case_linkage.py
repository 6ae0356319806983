"""Linking the cases of all ledger entries, so that use is counted per person."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from sequester.trail.records.cases import CaseDigests, beyond_chance
from sequester.trail.records.rows import positions_in

People = NDArray[np.intp]


def link_cases(
    records: Mapping[str, CaseDigests],
    *,
    same_rows: Iterable[tuple[str, str]] = (),
    same_cases: Iterable[tuple[str, str]] = (),
    by_content: bool = True,
) -> tuple[dict[str, People], int]:
    """Number the people behind each record's rows, and say how many numbers there are.

    Rows are one person if they share a cohort and subject id in any spelling, or share their
    content where that is no coincidence. Pairs of records may be known to hold the `same_rows`
    in order, or the `same_cases` with nothing to say which is which. Links carry over, so neither
    a renaming nor a renumbering breaks the chain.
    """
    people, count = _by_subject(records)
    links = [
        link
        for first, second in itertools.combinations(records, 2)
        for find in (_by_name, *([_by_content] if by_content else []))
        for link in find(records[first], records[second], people[first], people[second])
    ]
    links += [(people[first], people[second]) for first, second in same_rows]
    for first, second in same_cases:
        everyone = np.concatenate([people[first], people[second]])
        links.append((everyone, np.roll(everyone, 1)))
    if all(np.array_equal(*link) for link in links):
        return people, count

    from scipy.sparse import coo_array, csgraph

    left, right = (np.concatenate(side) for side in zip(*links, strict=True))
    graph = coo_array((np.ones(len(left)), (left, right)), shape=(count, count))
    count, merged = csgraph.connected_components(graph, directed=False)
    return {key: merged[numbers] for key, numbers in people.items()}, count


def _by_subject(records: Mapping[str, CaseDigests]) -> tuple[dict[str, People], int]:
    people: dict[str, People] = {}
    count = 0
    for cohort in sorted({cases.cohort for cases in records.values()}):
        members = {key: cases for key, cases in records.items() if cases.cohort == cohort}
        subjects = np.concatenate([each.subjects for each in members.values()])
        distinct, codes = np.unique(subjects, return_inverse=True)
        ends = np.cumsum([len(cases) for cases in members.values()])
        people |= dict(zip(members, np.split(codes + count, ends[:-1]), strict=True))
        count += len(distinct)
    return people, count


def _by_name(
    first: CaseDigests, second: CaseDigests, first_people: People, second_people: People
) -> Iterator[tuple[People, People]]:
    """Link moved or respelled subjects and, where another column names the person, the ids."""
    has_moved = first.cohort in second.moved_from or second.cohort in first.moved_from
    if first.cohort != second.cohort and not has_moved:
        return
    spellings = list(itertools.product(first.names, second.names))
    pairs = [
        (ours.subjects, theirs.subjects) for ours, theirs in spellings[0 if has_moved else 1 :]
    ]
    if first.named_by != second.named_by:
        pairs += [(ours.ids, theirs.ids) for ours, theirs in spellings]
    for ours, theirs in pairs:
        partner = positions_in(theirs, ours)
        yield first_people[partner[partner >= 0]], second_people[partner >= 0]


def _by_content(
    first: CaseDigests, second: CaseDigests, first_people: People, second_people: People
) -> Iterator[tuple[People, People]]:
    """Link the rows of `second` that no id ties to `first`."""
    shared_columns = first.contents.keys() & second.contents.keys()
    is_same_table = first.fingerprint is not None and first.fingerprint == second.fingerprint
    for columns in shared_columns:
        ours, theirs = first.contents[columns], second.contents[columns]
        partner = positions_in(theirs.digests, ours.digests)
        # A row that has moved to another id is loose too, even if its new id is also in use.
        is_tied = positions_in(theirs.digests ^ second.subjects, ours.digests ^ first.subjects) >= 0
        loose = ~is_tied if first.cohort == second.cohort else np.ones(len(second), dtype=bool)
        found = loose & (partner >= 0)
        coincidence = max(ours.coincidence, theirs.coincidence)
        pairs = len(first) * int(loose.sum())
        matches = int(found.sum())
        if matches and (
            is_same_table or beyond_chance(matches, pairs=pairs, coincidence=coincidence)
        ):
            yield first_people[partner[found]], second_people[found]
    if is_same_table and not shared_columns:
        yield first_people, second_people
