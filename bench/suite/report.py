"""Results, and the Markdown table of them."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field, replace

from engines import Engine


@dataclass
class Result:
    """One engine on one model. `cost` is seconds for a gradient, or for an effective draw."""

    figures: dict[str, float] = field(default_factory=dict)
    cost: float | None = None
    failure: str | None = None


@dataclass
class Row:
    model: str
    has_given_data: bool
    results: dict[str, Result]


@dataclass
class Report:
    engines: dict[str, Engine]
    is_sampling: bool
    rows: list[Row] = field(default_factory=list)

    def only(self, models: list[str]) -> Report:
        return replace(self, rows=[row for row in self.rows if row.model in models])

    def rated(self) -> list[str]:
        """The forms of pplc that have a peer to be compared with."""
        own = [name for name, engine in self.engines.items() if not engine.is_peer]
        return own if len(own) < len(self.engines) else []

    def ratio(self, row: Row, own: str) -> float | None:
        """How many times as fast as the best peer with a right answer."""
        peers = [r.cost for name, r in row.results.items() if r.cost and self.engines[name].is_peer]
        cost = row.results[own].cost
        return min(peers) / cost if peers and cost else None

    def cells(self, row: Row) -> dict[str, str]:
        """One model's cells, by heading."""
        cells = {"Model": f"`{row.model}`"}
        if any(other.has_given_data for other in self.rows):
            cells["Data"] = "given" if row.has_given_data else "synthetic"
        unit = "ESS/s" if self.is_sampling else "µs"
        for name, result in row.results.items():
            cost = result.cost
            text = number(1 / cost if self.is_sampling else 1e6 * cost) if cost else "FAILED"
            cells[f"{self.engines[name].title}, {unit}"] = text
        for own in self.rated():
            cells["Ratio" if own == "pplc" else f"Ratio, {own}"] = number(self.ratio(row, own))
        if "pplc" in row.results:
            cells["pplc compile, s"] = number(row.results["pplc"].figures.get("compile_seconds"))
        return cells

    def summary(self, own: str) -> str:
        ratios = {row.model: ratio for row in self.rows if (ratio := self.ratio(row, own))}
        start = f"{self.engines[own].title} against the best peer"
        if not ratios:
            return f"{start}: no model has right answers from both."
        worst = min(ratios, key=ratios.__getitem__)
        lost = [f"`{model}`" for model, ratio in ratios.items() if ratio < 1]
        return (
            f"{start}, on {len(ratios)} of {len(self.rows)} models: geometric mean "
            f"{number(statistics.geometric_mean(ratios.values()))}, least {number(ratios[worst])} "
            f"(`{worst}`). A peer wins on {', '.join(lost) or 'none'}."
        )

    def failures(self) -> list[str]:
        return [
            f"FAILED {row.model}, {self.engines[name].title}: {result.failure}"
            for row in self.rows
            for name, result in row.results.items()
            if result.failure
        ]

    def markdown(self) -> str:
        table = [self.cells(row) for row in self.rows]
        headings = list(table[0])
        lines = [headings, ["---"] + ["---:"] * (len(headings) - 1)]
        lines += [list(cells.values()) for cells in table]
        text = "\n".join("| " + " | ".join(line) + " |" for line in lines)
        return "\n\n".join([text, *map(self.summary, self.rated())]) + "\n"


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
