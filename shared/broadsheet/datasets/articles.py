"""What a table's cells say of its articles, for `ingest` and for training alike."""

from collections.abc import Callable
from typing import Any

from broadsheet.datasets import cells
from broadsheet.datasets.advice import Advice
from broadsheet.datasets.markup import plain_text
from broadsheet.datasets.table import Table
from broadsheet.datasets.times import Clock
from broadsheet.errors import BroadsheetError


def _plain_names(text: str) -> list[str]:
    names = cells.names(text.replace("&amp;", "&"))  # its semicolon is no separator
    return [plain for name in names if (plain := plain_text(name))]


_PARSERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("id", "story_id"), cells.identifier),
    **dict.fromkeys(("url", "language"), cells.optional),
    **dict.fromkeys(("category", "subcategory"), lambda text: plain_text(cells.first_name(text))),
    **dict.fromkeys(("summary", "source"), lambda text: plain_text(cells.optional(text))),
    **dict.fromkeys(("entities", "regions"), _plain_names),
    "title": plain_text,
}


def check_identified(table: Table, advice: Advice) -> None:
    if not table.cells.keys() & {"id", "url"}:
        raise BroadsheetError(
            f"{table.path} has no column for an id or a URL; name one with {advice.to_name('id')}"
        )


def article_columns(table: Table, clock: Clock) -> dict[str, list[Any]]:
    """The descriptive fields that the table has, and publish_time, which an embargo may put later."""
    columns: dict[str, list[Any]] = {
        name: table.values(name, parse) for name, parse in _PARSERS.items() if name in table.cells
    }
    times = zip(clock.times(table, "publish_time"), clock.times(table, "embargo"), strict=True)
    return columns | {"publish_time": [max(filter(None, pair), default=None) for pair in times]}
