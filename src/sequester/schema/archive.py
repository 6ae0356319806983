"""What an archive says of itself."""

from typing import NotRequired

from typing_extensions import TypedDict

from sequester.schema.results import Versioned


class Maker(TypedDict):
    """The versions that wrote an archive, of which Sequester's own is always there."""

    sequester: str


class ArchiveFile(Versioned):
    """`archive.json`."""

    heads: list[str]
    software: Maker
    pinned: dict[str, str]
    earlier: NotRequired[dict[str, list[str]]]
    """From format 2: the folder of each earlier report, with the ledger's heads at its time."""
