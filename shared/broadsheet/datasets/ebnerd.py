"""EB-NeRD (Kruse et al., 2024): articles.parquet beside a folder per split.

Only the columns named here are read. The `total_*` and `next_*` columns and an impression's own read
time come from the future, so they must stay out.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from broadsheet.datasets.log import RawLog, Split
from broadsheet.datasets.rows import reading, refuse_rows, unix_seconds
from broadsheet.errors import BroadsheetError

MARKER = "behaviors.parquet"

Columns = Mapping[str, pl.DataType]
_TEXT, _TIME = pl.String(), pl.Datetime("us")
_TEXTS = pl.List(_TEXT)


def read(folders: Sequence[Path]) -> RawLog:
    articles = _read_articles(folders[0].parent / "articles.parquet")
    return RawLog(articles, [_read_split(folder) for folder in folders], language="da")


def _read_articles(path: Path) -> pl.DataFrame:
    optional: Columns = {
        **dict.fromkeys(("subtitle", "category", "category_str", "url"), _TEXT),
        **dict.fromkeys(("subcategory", "ner_clusters"), _TEXTS),
        "published_time": _TIME,
    }
    table = _read_columns(path, {"article_id": _TEXT, "title": _TEXT}, optional)
    refuse_rows(table, path, pl.col("article_id").is_null(), "article_id is missing")
    return table.select(
        id="article_id",
        title="title",
        summary="subtitle",
        category=pl.coalesce("category_str", "category"),
        subcategory=pl.col("subcategory").list.first(),
        url="url",
        entities=pl.col("ner_clusters").list.drop_nulls().list.unique(maintain_order=True),
        publish_time=unix_seconds(pl.col("published_time")),
    )


def _read_split(folder: Path) -> Split:
    path = folder / MARKER
    required: Columns = {
        "impression_id": _TEXT,
        "user_id": _TEXT,
        "impression_time": _TIME,
        "article_ids_inview": _TEXTS,
    }
    table = _read_columns(path, required, {"article_ids_clicked": _TEXTS})
    if table.is_empty():
        raise BroadsheetError(f"{path} has no rows")
    for name in required:
        refuse_rows(table, path, pl.col(name).is_null(), f"{name} is missing")
    shown, clicked = pl.col("article_ids_inview"), pl.col("article_ids_clicked")
    refuse_rows(table, path, shown.list.len() == 0, "article_ids_inview is empty")
    refuse_rows(table, path, shown.list.contains(None), "article_ids_inview holds a missing id")
    if table.select(clicked.is_not_null().any()).item():
        clicked = clicked.fill_null([]).list.drop_nulls()
    impressions = table.select(
        id="impression_id",
        user="user_id",
        time=unix_seconds(pl.col("impression_time")),
        shown=shown,
        clicked=clicked,
    )
    return Split(folder.name, impressions, _read_histories(folder / "history.parquet"))


def _read_histories(path: Path) -> pl.DataFrame:
    required: Columns = {
        "user_id": _TEXT,
        "article_id_fixed": _TEXTS,
        "impression_time_fixed": pl.List(_TIME),
    }
    table = _read_columns(path, required, {})
    articles, times = pl.col("article_id_fixed").fill_null([]), pl.col("impression_time_fixed").fill_null([])
    uneven = (
        (articles.list.len() != times.list.len()) | articles.list.contains(None) | times.list.contains(None)
    )
    refuse_rows(table, path, uneven, "expected one impression_time_fixed for each article_id_fixed")
    refuse_rows(table, path, ~pl.col("user_id").is_first_distinct(), "a second history", pl.col("user_id"))
    return table.select(user="user_id", articles=articles, times=times.list.eval(unix_seconds(pl.element())))


def _read_columns(path: Path, required: Columns, optional: Columns) -> pl.DataFrame:
    with reading(path):
        table = pl.scan_parquet(path, glob=False, row_index_name="row", row_index_offset=1)
        present = table.collect_schema()
        if missing := [name for name in required if name not in present]:
            raise BroadsheetError(f"{path} lacks the column {missing[0]}")
        columns = [
            (pl.col(name) if name in present else pl.lit(None)).cast(kind).alias(name)
            for name, kind in {**required, **optional}.items()
        ]
        return table.select("row", *columns).collect()
