"""Draw predicted against measured times as an SVG file, on logarithmic axes."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

SIDE, MARGIN = 420, 56
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"]


def write_scatter(path: Path, series: Mapping[str, Sequence[tuple[float, float]]]) -> None:
    """Each point is a measured time and a predicted one, in milliseconds."""
    values = [value for points in series.values() for point in points for value in point]
    low, high = min(values) / 1.3, max(values) * 1.3

    def across(ms: float) -> float:
        return round(MARGIN + SIDE * math.log(ms / low) / math.log(high / low), 1)

    def up(ms: float) -> float:
        return round(SIDE + MARGIN + 16 - across(ms), 1)

    def label(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{more}>{escape(text)}</text>'

    size = SIDE + MARGIN + 16
    parts = [f'<rect width="{size}" height="{size}" fill="white"/>']
    for tick in (step * 10.0**power for power in range(-3, 5) for step in (1, 3)):
        if low < tick < high:
            lines = f"M{across(tick)} {up(low)}V{up(high)}M{across(low)} {up(tick)}H{across(high)}"
            parts.append(f'<path d="{lines}" stroke="#e4e4e4"/>')
            parts.append(label(across(tick), up(low) + 16, f"{tick:g}"))
            parts.append(label(MARGIN - 6, up(tick) + 4, f"{tick:g}", "end"))
    for factor, dashes in ((1, "none"), (1.1, "3"), (0.9, "3")):
        first, last = low * 1.12, high / 1.12
        line = f"M{across(first)} {up(first * factor)}L{across(last)} {up(last * factor)}"
        parts.append(f'<path d="{line}" stroke="#777" stroke-dasharray="{dashes}"/>')
    for index, ((name, points), colour) in enumerate(zip(series.items(), COLOURS, strict=False)):
        places = [(across(x), up(y)) for x, y in points] + [(MARGIN + 14, 30 + 18 * index)]
        dots = "".join(f'<circle cx="{x}" cy="{y}" r="3"/>' for x, y in places)
        parts.append(f'<g fill="{colour}" fill-opacity="0.75">{dots}</g>')
        parts.append(label(MARGIN + 24, 34 + 18 * index, name, "start"))
    parts.append(label(MARGIN + SIDE / 2, size - 16, "measured, ms (dashes: 10% off)"))
    parts.append(label(-16 - SIDE / 2, 16, "predicted, ms", more=' transform="rotate(-90)"'))
    head = f'width="{size}" height="{size}" font-family="sans-serif" font-size="12"'
    path.write_text(
        "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', *parts, "</svg>\n"])
    )
