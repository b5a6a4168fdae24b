import gzip
import json

import pytest

from broadsheet.datasets import adressa
from broadsheet.datasets.layout import read_through, read_training
from broadsheet.errors import BroadsheetError

START = 1_483_261_200  # 2017-01-01 09:00 UTC
ARTICLES = [
    {
        "id": "a",
        "title": "Ny bro åpnet",
        "category1": "nyheter|by",
        "publishtime": "2017-01-01T06:00:00.000Z",
    },
    {"id": "b", "title": "Seier", "canonicalUrl": "http://example.org/100Sport/ski/2017/01/01/Seier-1.ece"},
    {"id": "c"},
]


def day(number):
    """Synthetic events in Adressa's format: each reader opens the front page and then an article."""
    events = []
    for i in range(15):
        event = {"eventId": i, "userId": f"cx:{number}{i}", "time": START + number * 86_400 + 100 * i}
        events += [
            event | {"url": "http://example.org"},
            event | ARTICLES[i % 3] | {"profile": [{"item": "x"}]},
        ]
    return "".join(json.dumps(event) + "\n" for event in events)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "20170101").write_text(day(0))
    (tmp_path / "20170102.gz").write_bytes(gzip.compress(day(1).encode()))
    (tmp_path / "README").write_text("Not a day.")
    return tmp_path


def test_article_views_become_clicks_and_the_last_fifth_is_dev(data):
    log = read_through(data)
    assert [(s.name, len(s.clicks()), s.sampled) for s in log.splits] == [
        ("train", 24, True),
        ("dev", 6, True),
    ]
    assert [split.name for split in read_training(data).splits] == ["train"]


def test_articles_are_described_by_their_views(data):
    a, b, c = read_training(data).article_messages()
    assert (a.title, a.category, a.subcategory) == ("Ny bro åpnet", "nyheter", "by")
    assert (b.category, b.subcategory) == ("100Sport", "ski")
    assert [x.publish_time.seconds - START for x in (a, b, c)] == [-3 * 3_600, 100, 200]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"eventId": 1, "userId": "cx:', "expected one whole JSON object"),
        ('{"id": "a", "userId": }', "expected one whole JSON object"),
        ('{"id": "a", "time": 1483261200}', "userId is missing"),
        ('{"id": "a", "userId": "u", "time": "noon"}', "expected time in Unix seconds.*noon"),
        (
            '{"id": "a", "userId": "u", "time": 1483261200, "publishtime": "soon"}',
            "expected publishtime.*soon",
        ),
    ],
)
def test_a_bad_event_is_named_by_file_and_line(data, line, problem):
    (data / "20170101").write_text(f"{day(0)}\n{line}\n{day(0)}")
    with pytest.raises(BroadsheetError, match=f"20170101, line 32: {problem}"):
        read_training(data)


def test_a_download_that_was_cut_short_is_named(data):
    (data / "20170102.gz").write_bytes(gzip.compress(day(1).encode())[:-30])
    with pytest.raises(BroadsheetError, match=r"20170102\.gz cannot be read"):
        read_training(data)


def test_the_real_sample_has_one_view_of_an_article(real_data):
    raw = adressa.read([real_data / "adressa"])
    assert len(raw.splits[0].impressions) == len(raw.articles.drop_nulls(["title", "category"])) == 1
