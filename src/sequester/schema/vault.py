"""A vault's `private/vault.json`."""

from typing import Any

from typing_extensions import TypedDict

from sequester.schema.entries import Withhold


class Terms(TypedDict):
    """The plan's keys that decide what is released. A study cannot change them afterwards."""

    withhold: Withhold
    id: str
    subject: str | None
    outcome: list[str]
    files: list[str]


class VaultFile(TypedDict):
    """What was fixed when the vault was made."""

    format: int
    key: str
    secret_digest: str
    terms: Terms
    draw: dict[str, Any]
