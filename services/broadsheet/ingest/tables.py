"""Articles from a table's rows."""

from collections.abc import Iterator
from pathlib import Path

from broadsheet.datasets import cells, mind
from broadsheet.datasets.articles import article_columns, check_identified
from broadsheet.datasets.csv_table import has_header
from broadsheet.datasets.fields import FIELDS
from broadsheet.datasets.formats import is_delimited, read_table
from broadsheet.datasets.headers import Vocabulary, listing
from broadsheet.datasets.markup import plain_text
from broadsheet.datasets.rows import bad_row, check_row_count
from broadsheet.datasets.table import Table
from broadsheet.datasets.times import Clock
from broadsheet.ingest.drafts import Draft
from broadsheet.ingest.options import Options
from broadsheet.v1.catalog_pb2 import Article

MOST_ROWS = 500_000  # all are held until the last is checked, at about 3 kB each

_PREMIUM = "premium"
_FREE_WORDS = frozenset({"free", "open", "public"})
_PAID_WORDS = frozenset({"premium", "paid", "paywall", "paywalled", "locked"})


def read_drafts(path: Path, options: Options) -> Iterator[Draft]:
    vocabulary = Vocabulary(FIELDS, options.columns, options.ignored)
    by_position = not options.columns and is_delimited(path)
    if by_position and mind.is_news(path, has_header=has_header(path, vocabulary)):
        return _mind_drafts(path)
    table = read_table(path, vocabulary, MOST_ROWS)
    check_identified(table, vocabulary.advice)
    table.mention_unread()
    return _table_drafts(table, options)


def _mind_drafts(path: Path) -> Iterator[Draft]:
    news = mind.read_numbered_news(path).drop("publish_time")
    check_row_count(path, len(news), MOST_ROWS)
    for row in news.iter_rows(named=True):
        line = row.pop("line")
        row |= {name: plain_text(row[name]) for name in ("title", "summary")}
        row["entities"] = [name for name in row["entities"] if name.strip()]
        yield Draft(f"line {line}", Article(**row))


def _table_drafts(table: Table, options: Options) -> Iterator[Draft]:
    clock = Clock(options.zone, options.date_order)
    columns = article_columns(table, clock)
    columns["expire_time"] = clock.times(table, "expire_time")
    columns["entitlement"] = list(_entitlements(table))
    for row, values in enumerate(zip(*columns.values(), strict=True)):
        fields = dict(zip(columns, values, strict=True))
        yield Draft(table.place(row), Article(**fields), free=fields["entitlement"] == "")


def _entitlements(table: Table) -> Iterator[str | None]:
    """Empty for a row marked as free, and None for one that is not marked."""
    marks = zip(table.values("paywall", _paywall), table.values("entitlement", _entitlement), strict=True)
    for row, (paid, entitlement) in enumerate(marks):
        if paid is None:
            yield entitlement
        elif entitlement is None:
            yield _PREMIUM if paid else ""
        elif paid == bool(entitlement):
            yield entitlement
        else:
            columns = listing([table.headers["paywall"], table.headers["entitlement"]])
            raise bad_row(
                table.path, table.place(row), f"the columns {columns} disagree on whether it is free"
            )


def _paywall(text: str) -> bool | None:
    word = text.casefold()
    return word in _PAID_WORDS if word in _PAID_WORDS | _FREE_WORDS else cells.flag(text)


def _entitlement(text: str) -> str | None:
    if cells.is_flag(text):
        raise ValueError("expected a name such as premium; if true means paid, say --column paywall=NAME")
    if any(mark in text for mark in "[{,;|"):
        raise ValueError("an article has one entitlement, not a list")
    return "" if text.casefold() in _FREE_WORDS else cells.optional(text) or None
