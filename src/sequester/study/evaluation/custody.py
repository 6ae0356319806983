"""What the report is told of a study's vault. This reads no labels."""

from sequester.files import Json
from sequester.schema.results import SetResults
from sequester.study.gate.sealed import waiting_reason
from sequester.trail.attest.vault_signatures import fingerprint
from sequester.trail.records.custody import custodians, vault_limit, vault_looks
from sequester.trail.records.history import History


def custody_facts(history: History, sets: dict[str, SetResults]) -> Json | None:
    """Say who held the data, who made each look, and which sets wait for one."""
    custody = history.custody
    if custody is None:
        return None
    return {
        "custodians": custodians(history),
        "key": fingerprint(custody["key"]),
        "withhold": custody["withhold"],
        "max_looks": vault_limit(history),
        "waiting": [name for name in sets if sets[name].get("reason") == waiting_reason(name)],
        "looks": [
            {
                "set": look.registration.set,
                "registration": look.registration.id,
                "time": look.attempts[0].time,
                "actor": look.attempts[0].actor,
                **said,
            }
            for look, said in vault_looks(history)
        ],
    }
