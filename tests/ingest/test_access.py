from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from broadsheet.errors import BroadsheetError
from tests.ingest.samples import parquet

OSLO = ZoneInfo("Europe/Oslo")


def published(read, text, **options):
    return read(f'id,title,published\n1,A,"{text}"\n', **options)[0].publish_time.ToDatetime()


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31 14:30",
        "2024-01-31T15:30:00.000+01:00",
        "2024-01-31 09:30:00-05",
        "20240131T143000Z",
        "2024/1/31 14:30",
        "31.01.2024 14.30",
        "1/31/2024 2:30 PM",
        "January 31st, 2024 at 2:30 p.m.",
        "Wed, 31 Jan 24 09:30:00 EST",
        "31-Jan-2024 15:30 GMT+1",
        "1706711400",
        "1706711400000",
    ],
)
def test_a_time_is_the_same_however_it_is_spelled(read, text):
    assert published(read, text) == datetime(2024, 1, 31, 14, 30)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("01/02/2024", "--date-order"),
        ("31/01/24", "--date-order"),
        ("2024-10-27 02:30", "add an offset"),
        ("2024-03-31 02:30", "add an offset"),
        ("2024-01-31 14:30 IST", "--time-zone"),
        ("45322.5", "format the column as a date"),
        ("January 2024", "expected a time"),
        ("2024-02-30", "day"),
        ("0001-01-01T00:00+01:00", "outside the years"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_line_value_and_fix(read, text, fix):
    with pytest.raises(BroadsheetError, match=f"line 2: column 'published' has .*{fix}") as refusal:
        published(read, text, zone=OSLO)
    assert text in str(refusal.value)


def test_options_settle_the_zone_and_the_order_but_never_override_an_offset(read):
    assert published(read, "01/02/2024 12:00", zone=OSLO, date_order="day-first") == datetime(2024, 2, 1, 11)
    assert published(read, "2024-02-01T12:00Z", zone=OSLO) == datetime(2024, 2, 1, 12)
    frame = pl.DataFrame({"id": [1], "title": ["A"], "published": [datetime(2024, 2, 1, 12)]})
    zoned = frame.with_columns(pl.col("published").dt.replace_time_zone("Asia/Tokyo"))
    assert [read(parquet(f), zone=OSLO)[0].publish_time.ToDatetime().hour for f in (frame, zoned)] == [11, 3]


def test_an_embargo_delays_publication_and_the_expiry_counts_from_there(read):
    rows = "id,title,published,embargo,expires\n1,A,2024-01-01,2024-01-05,\n2,B,2024-01-01,,2024-01-20\n"
    articles = read(rows, expire_after=timedelta(days=2))
    assert [(a.publish_time.ToDatetime().day, a.expire_time.ToDatetime().day) for a in articles] == [
        (5, 7),
        (1, 20),
    ]
    with pytest.raises(BroadsheetError, match="line 2: publish_time: is missing, and --expire-after"):
        read("id,title\n1,A\n", expire_after=timedelta(days=2))


def test_options_fill_in_only_what_is_missing(read):
    rows = "id,title,section,paywall\n1,A,sport,yes\n2,B,,no\n3,C,,\n"
    articles = read(rows, category="news", entitlement="gold", source="Wire", language="da")
    assert [(a.category, a.entitlement) for a in articles] == [
        ("sport", "premium"),
        ("news", ""),
        ("news", "gold"),
    ]
    assert {(a.source, a.language) for a in articles} == {("Wire", "da")}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("id,title,premium\n1,A,maybe\n", "line 2: column 'premium' has 'maybe'"),
        ("id,title,entitlement\n1,A,false\n", "--column paywall=NAME"),
        ("id,title,premium,entitlement\n1,A,no,gold\n", "line 2: .*disagree"),
        ("id,title,premium,paywall\n1,A,no,yes\n", "could each be the paywall"),
        ("id,title,date,time\n1,A,2024-01-01,18:00\n", "could each be the publish_time"),
        ("id,title,premium\n1,A,yes\n1,A,no\n", "line 3: line 2 has the same id"),
        ("id,title,Behind paywall?\n1,A,yes\n", "may hold the paywall"),
        ("id,title,Expiry (CET)\n1,A,2024-01-01\n", "may hold the expire_time"),
        ('{"id": 1, "title": "A", "meta": {"embargo": "2030-01-01"}}', "'meta.embargo' may hold the embargo"),
        ("id,title,published,expires\n1,A,2024-02-01,2024-01-01\n", "line 2: expire_time: is before"),
    ],
)
def test_a_doubt_about_who_may_read_and_when_refuses_the_file(read, content, problem):
    with pytest.raises(BroadsheetError, match=problem):
        read(content)


def test_a_doubtful_column_can_be_named_or_ignored(read):
    rows = "id,title,Behind paywall?\n1,A,yes\n"
    assert read(rows, columns={"paywall": "behind paywall"})[0].entitlement == "premium"
    assert read(rows, ignored=["Behind paywall?"])[0].entitlement == ""
