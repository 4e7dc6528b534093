"""A report's ratios as an SVG chart: a row of dots for each model, on a logarithmic axis."""

from __future__ import annotations

import math

from report import Report, number

WIDTH, LEFT, RIGHT, TOP, STEP = 720, 130, 660, 64, 20
INK, BLUE, GRID = "#24292f", "#0969da", "#d8dee4"
LEGENDS = {"pplc": "pplc", "unreduced": "pplc without data reduction"}


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y + 4}" text-anchor="{anchor}">{words}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}"/>'


def dot(x: float, y: float, own: str) -> str:
    radius, fill = (4, BLUE) if own == "pplc" else (5, "none")
    return f'<circle cx="{x:.1f}" cy="{y}" r="{radius}" fill="{fill}" stroke="{BLUE}"/>'


def svg(report: Report) -> str:
    rows = [
        (row.model, {own: r for own in report.rated() if (r := report.ratio(row, own))})
        for row in report.rows
    ]
    rows.sort(key=lambda row: -max(row[1].values(), default=0))
    every = [1, 2, *(ratio for _, ratios in rows for ratio in ratios.values())]
    low, high = min(every) / 1.25, max(every) * 1.1
    bottom = TOP + STEP * len(rows)

    def place(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(ratio / low) / math.log(high / low)

    peers = ", ".join(engine.title for engine in report.engines.values() if engine.is_peer)
    measure = "Effective draws" if report.is_sampling else "Gradients"
    title = f"{measure} per second, as a multiple of the best peer's ({peers})"
    parts = [text(LEFT, 16, title)]
    x: float
    for position, own in enumerate(report.rated()):
        x = LEFT + 5 + 200 * position
        parts += [dot(x, 38, own), text(x + 12, 38, LEGENDS[own])]
    for power in range(math.floor(math.log10(low)), math.ceil(math.log10(high))):
        for tick in (digit * 10.0**power for digit in (1, 2, 5)):
            if low <= tick <= high:
                x = place(tick)
                parts.append(
                    line(x, TOP - STEP / 2, x, bottom - STEP / 2, INK if tick == 1 else GRID)
                )
                parts.append(text(x, bottom, f"{tick:g}×", "middle"))
    for position, (model, ratios) in enumerate(rows):
        y = TOP + STEP * position
        parts += [text(LEFT - 10, y, model, "end"), line(LEFT, y, RIGHT, y, GRID)]
        parts += [dot(place(ratio), y, own) for own, ratio in ratios.items()]
        parts.append(text(RIGHT + 10, y, number(next(iter(ratios.values()), None))))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + STEP}" '
            f'width="{WIDTH}" role="img" font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{title}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
