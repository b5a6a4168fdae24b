"""An explanation's contributions as a Sankey diagram: bands from the causes to "raised" and "lowered"."""

import re
from collections.abc import Sequence
from html import escape

from broadsheet.explanation.phrases import Phrases
from broadsheet.v1.explanation_pb2 import Contribution

_WIDTH, _START, _END = 560, 330, 462  # of the image; where bands start and end
_THICKNESS, _ROW, _GAP = (
    120,
    24,
    14,
)  # of all bands together; the least height of a cause; between the two ends
_NAMED = {1: 6, -1: 3}
_LEAST_SHARE = 0.02
_LABEL_LENGTH, _END_LENGTH = 38, 12
_COLOURS = {1: "#2f7fb8", -1: "#c9553d"}


def sankey(contributions: Sequence[Contribution], phrases: Phrases) -> str:
    """A band is as thick as its value, and is labelled with its share."""
    scale = _THICKNESS / (sum(abs(part.share) for part in contributions) or 1)
    shapes, top = [], 4.0
    for sign, name in ((1, "label_raised"), (-1, "label_lowered")):
        causes = sorted(
            ((sign * part.share, part.label) for part in contributions if sign * part.share > 0), reverse=True
        )
        bands = [cause for cause in causes[: _NAMED[sign]] if cause[0] >= _LEAST_SHARE]
        if (rest := sum(share for share, _ in causes[len(bands) :])) >= 0.005:
            bands.append((rest, phrases["label_rest"]))
        if not bands:
            continue
        thick = sum(share for share, _ in bands) * scale
        node = arrival = top + (sum(max(share * scale + 4, _ROW) for share, _ in bands) - thick) / 2
        for share, label in bands:
            row = max(share * scale + 4, _ROW)
            shapes.append(_band(top + row / 2, arrival + share * scale / 2, share * scale, _COLOURS[sign]))
            shapes.append(_text(_START - 52, top + row / 2, "end", label))
            shapes.append(_text(_START - 6, top + row / 2, "end", f"{sign * share:+.0%}"))
            top, arrival = top + row, arrival + share * scale
        shapes.append(
            f'<rect x="{_END}" y="{node:.1f}" width="8" height="{thick:.1f}" fill="{_COLOURS[sign]}"/>'
        )
        shapes.append(_text(_END + 14, node + thick / 2, "start", phrases[name], _END_LENGTH))
        top += _GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {top:.0f}" width="{_WIDTH}" '
        f'font-family="system-ui, sans-serif" font-size="13" fill="currentColor">{"".join(shapes)}</svg>'
    )


def _band(start: float, end: float, thickness: float, colour: str) -> str:
    middle, thickness = (_START + _END) / 2, max(thickness, 1)
    a, b = start - thickness / 2, end - thickness / 2
    there = f"M{_START} {a:.1f}C{middle} {a:.1f} {middle} {b:.1f} {_END} {b:.1f}v{thickness:.1f}"
    a, b = a + thickness, b + thickness
    back = f"C{middle} {b:.1f} {middle} {a:.1f} {_START} {a:.1f}z"
    return f'<path d="{there}{back}" fill="{colour}" opacity=".5"/>'


def _text(x: float, y: float, anchor: str, text: str, length: int = _LABEL_LENGTH) -> str:
    content = (
        escape(text) if len(text) <= length else f"<title>{escape(text)}</title>{escape(text[: length - 1])}…"
    )
    allowed = re.sub("[\x00-\x1f\ufffe\uffff]", " ", content)  # XML has no way to write these
    return f'<text x="{x}" y="{y + 4.5:.1f}" text-anchor="{anchor}">{allowed}</text>'
