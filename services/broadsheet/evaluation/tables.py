"""The report's tables: a row for each model, and a column for each figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from broadsheet.evaluation.outcome import Result
from broadsheet.metrics.bootstrap import Estimate

ColumnSpec = tuple[str, str, int]
"""A key, its heading or "group|heading", and whether more is better (1), worse (-1) or neither (0)."""


class Column(NamedTuple):
    key: str
    group: str
    heading: str
    direction: int
    best: float | None
    decimals: int


class Row(NamedTuple):
    number: int  # among all the results, which decides the colour
    result: Result
    cells: list[Estimate | None]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[Row]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each heading above the columns' own, and how many it spans."""
        runs = groupby(column.group for column in self.columns)
        return [(group, len(list(members))) for group, members in runs if group]


def table(results: Sequence[Result], specs: Sequence[ColumnSpec]) -> Table | None:
    """Leaves out the rows and columns that would be empty. None if all would."""
    columns = []
    for key, heading, direction in specs:
        if means := [result.estimates[key].mean for result in results if key in result.estimates]:
            best = direction * max(direction * mean for mean in means)
            contested = direction != 0 and len(set(means)) > 1
            largest = max(map(abs, means))
            decimals = 2 if largest > 1.5 else 4 if 0 < largest < 0.01 else 3
            group, _, heading = heading.rpartition("|")
            columns.append(Column(key, group, heading, direction, best if contested else None, decimals))
    rows = [
        Row(number, result, cells)
        for number, result in enumerate(results)
        if any(cells := [result.estimates.get(column.key) for column in columns])
    ]
    return Table(columns, rows) if rows else None
