"""A table with named columns in one form, whatever its format on disk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from broadsheet.datasets.headers import listing
from broadsheet.datasets.rows import bad_row
from broadsheet.progress import console

Value = TypeVar("Value")


@dataclass(frozen=True)
class Table:
    """Every cell is stripped text, so that an id keeps its digits. A list is JSON; a missing value is ""."""

    path: Path
    unit: str  # what `numbers` count: "line" or "row"
    numbers: Sequence[int]
    cells: Mapping[str, Sequence[str]]  # by field, for those that the table has
    headers: Mapping[str, str]  # by field, as the file spells them
    unread: Sequence[str]  # the headers of the other columns

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def mention_unread(self) -> None:
        if self.unread:
            console.print(f"Columns of {self.path} that are not read: {listing(self.unread)}")

    def texts(self, field: str) -> Sequence[str]:
        return self.cells[field] if field in self.cells else [""] * len(self.numbers)

    def values(self, field: str, parse: Callable[[str], Value]) -> list[Value]:
        """Parses each distinct cell once. A `ValueError` becomes an error that names the row and column."""
        texts, parsed = self.texts(field), {}
        for text in dict.fromkeys(texts):
            try:
                parsed[text] = parse(text)
            except ValueError as error:
                problem = f"column {self.headers.get(field, field)!r} has {text[:80]!r}: {error}"
                raise bad_row(self.path, self.place(texts.index(text)), problem) from error
        return [parsed[text] for text in texts]
