from datetime import datetime

import polars as pl
import pytest

from broadsheet.datasets.layout import read_through, read_training
from broadsheet.errors import BroadsheetError

NOON = datetime(2023, 5, 18, 12)
ARTICLES = {
    "article_id": [1, 2],
    "title": ["Første", "Anden"],
    "subtitle": ["", None],
    "category": [118, 142],
    "subcategory": [[133, 7], []],
}
BEHAVIORS = {
    "impression_id": [10, 11],
    "user_id": [5, 6],
    "impression_time": [NOON, NOON],
    "article_ids_inview": [[1, 2], [2, 3]],
    "article_ids_clicked": [[2], [3]],
}
HISTORY = {"user_id": [5], "article_id_fixed": [[1]], "impression_time_fixed": [[datetime(2023, 5, 18, 9)]]}


def write(folder, articles=ARTICLES, behaviors=BEHAVIORS, split="train"):
    (folder / split).mkdir()
    pl.DataFrame(articles).write_parquet(folder / "articles.parquet")
    pl.DataFrame(behaviors).write_parquet(folder / split / "behaviors.parquet")
    pl.DataFrame(HISTORY).write_parquet(folder / split / "history.parquet")
    return folder


def test_a_click_in_a_history_dates_its_article(tmp_path):
    first, second, unlisted = read_training(write(tmp_path)).article_messages()
    assert (first.category, first.subcategory, first.publish_time.ToDatetime().hour) == ("118", "133", 9)
    assert (second.subcategory, second.publish_time.ToDatetime()) == ("", NOON)
    assert unlisted.id == "3"


def test_the_official_columns_are_used_where_present(tmp_path):
    official = ARTICLES | {
        "category_str": ["nyheder", "sport"],
        "published_time": [datetime(2023, 5, 1), datetime(2023, 6, 1)],
        "ner_clusters": [["Aarhus"], []],
        "total_inviews": [900, 1],
    }
    first, second, _ = read_training(write(tmp_path, official)).article_messages()
    assert (first.category, list(first.entities), first.publish_time.ToDatetime().day) == (
        "nyheder",
        ["Aarhus"],
        1,
    )
    assert second.publish_time.ToDatetime() == NOON


def test_a_test_split_without_clicks_is_read(tmp_path):
    unlabelled = {name: values for name, values in BEHAVIORS.items() if name != "article_ids_clicked"}
    [split] = read_through(write(tmp_path, behaviors=unlabelled, split="test")).splits
    assert (split.labelled, len(split.impressions)) == (False, 2)


@pytest.mark.parametrize(
    ("behaviors", "message"),
    [
        (
            BEHAVIORS | {"impression_time": [NOON, None]},
            "behaviors.parquet, row 2: impression_time is missing",
        ),
        (
            BEHAVIORS | {"article_ids_inview": [[], [2]]},
            "behaviors.parquet, row 1: article_ids_inview is empty",
        ),
        ({"impression_id": [1]}, "behaviors.parquet lacks the column user_id"),
    ],
)
def test_a_bad_table_is_named_with_its_row_or_column(tmp_path, behaviors, message):
    with pytest.raises(BroadsheetError, match=message):
        read_training(write(tmp_path, behaviors=behaviors))


def test_a_damaged_file_is_named(tmp_path):
    (write(tmp_path) / "articles.parquet").write_bytes(b"PAR1")
    with pytest.raises(BroadsheetError, match=r"articles\.parquet cannot be read"):
        read_training(tmp_path)


def test_the_real_sample_is_read_whole(real_data):
    assert [len(split.impressions) for split in read_through(real_data / "ebnerd").splits] == [24_724, 13_558]
