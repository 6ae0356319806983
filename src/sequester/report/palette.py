"""One colour per set. Lines also differ in their dashes, so that colour is never needed."""

from dataclasses import dataclass

INK, GREY, LIGHT = "#1c2530", "#6b7480", "#c9ced6"

_COLOURS = ("#0b5cad", "#c8500a", "#00805f", "#a8448f", "#9a7400", "#3b2a8c", "#2a8fb5")
_DASHES: tuple[tuple[float, ...], ...] = (
    (),
    (3.5, 1.5),
    (6, 1.2, 1, 1.2),
    (3, 1, 1, 1, 1, 1),
    (9, 2),
)


@dataclass(frozen=True)
class Style:
    """A colour, and the lengths of a line's dashes and gaps in line widths."""

    colour: str
    dashes: tuple[float, ...] = ()


DEVELOPMENT = Style(GREY, (1, 1.2))
POOLED = Style(INK)


def nth_style(position: int) -> Style:
    """Return a style that no other of the first 35 has, with dashes unlike its neighbours'."""
    return Style(_COLOURS[position % len(_COLOURS)], _DASHES[position % len(_DASHES)])
