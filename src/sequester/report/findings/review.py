"""Running every rule, and putting what they find in order."""

from dataclasses import dataclass, replace
from itertools import product

from sequester.errors import listing
from sequester.report.findings import comparator, conduct, performance, transfer
from sequester.report.findings.catalogue import KINDS, Finding, Kind, Severity
from sequester.report.variants import combinations, in_words, listed, view_of
from sequester.report.view import View

_RULES = (*conduct.RULES, *comparator.RULES, *performance.RULES, *transfer.RULES)
_STUDY_RULES = (
    *conduct.STUDY_RULES,
    *comparator.STUDY_RULES,
    *performance.STUDY_RULES,
    *transfer.STUDY_RULES,
)


@dataclass(frozen=True)
class Topic:
    """The findings of one code, the weightiest first."""

    code: str
    findings: list[Finding]

    @property
    def kind(self) -> Kind:
        """The code's title and advice."""
        return KINDS[self.code]

    @property
    def severity(self) -> Severity:
        """That of its weightiest finding."""
        return self.findings[0].severity

    @property
    def in_a_phrase(self) -> str:
        """The title in the middle of a sentence, with the sets in which it is this severe."""
        names = [each.set for each in self.findings if each.set and each.severity == self.severity]
        where = f" ({listing(dict.fromkeys(names), most=2)})" if names else ""
        return self.kind.title[0].lower() + self.kind.title[1:] + where

    @property
    def in_brief(self) -> str:
        """The weightiest finding, and where else to look."""
        first, *rest = self.findings
        others = dict.fromkeys(each.set for each in rest if each.set not in (None, first.set))
        if others:
            return f"{first.text} See also {listing(others, most=2)}."
        return f"{first.text} See {len(rest)} more." if rest else first.text


def review(view: View) -> list[Topic]:
    """Return the findings by code, serious ones first.

    Validation results are judged only until there are held-out ones, which say more.
    """
    found = [
        finding
        for each in view.looked or view.observed
        for rule in (*_RULES, *view.layout.rules)
        for finding in rule(view, each)
    ]
    for study_rule in (*_STUDY_RULES, *view.layout.study_rules):
        found += study_rule(view)
    found += _of_variants(view, found)
    found.sort(key=lambda each: (each.severity, list(KINDS).index(each.code), -each.size))
    codes = dict.fromkeys(each.code for each in found)
    return [Topic(code, [each for each in found if each.code == code]) for code in codes]


def _of_variants(view: View, known: list[Finding]) -> list[Finding]:
    """Apply the rules that a further comparator, threshold or horizon could answer otherwise."""
    rules = {
        "against": (comparator.differences, comparator.fewer_compared),
        "threshold": (performance.net_benefit,),
        "horizon": (comparator.differences, *view.layout.rules),
    }
    texts, found = {finding.text for finding in known}, []
    for variant in (
        *({key: item} for key in rules for item in listed(view, key)),
        *combinations(view),
    ):
        own = view_of(view, variant)
        start = "" if variant.keys() == {"against"} else f"{in_words(variant)}: "
        chosen = dict.fromkeys(rule for key in variant for rule in rules[key])
        for each, rule in product(own.looked or own.observed, chosen):
            new = [finding for finding in rule(own, each) if finding.text not in texts]
            texts |= {finding.text for finding in new}
            found += [replace(finding, text=start + finding.text) for finding in new]
    return found
