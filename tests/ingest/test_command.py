import json
import signal
import subprocess
import sys

import pytest

from broadsheet import limits
from broadsheet.cli.ingest import send
from broadsheet.client import Article, click
from broadsheet.errors import BroadsheetError
from broadsheet.ingest.batches import batches
from broadsheet.v1.catalog_pb2 import UpsertArticlesRequest
from tests.harness import NOW, articles, at, broadsheet, eventually, ids
from tests.ingest.samples import item, rss

MODIFIED = "Wed, 31 Jan 2024 09:30:00 GMT"


def test_a_feed_url_is_enough_for_personal_feeds_and_a_repeat_changes_nothing(site, node):
    feed = rss(*(item(a.title, f"/{a.category}/{a.id}", f"<guid>{a.id}</guid>") for a in articles()))
    site.pages["/feed"] = lambda request: request.answer(feed)
    count, command = len(articles()), ("ingest", f"{site.url}/feed", "--address", node.address)
    assert (
        broadsheet(*command).stdout == f"Read {count} articles from {site.url}/feed: {count} new or changed\n"
    )
    assert broadsheet(*command).stdout.endswith(": 0 new or changed\n")
    before = ids(node.client.rank("ann"))[0]
    node.client.record_events([click("ann", "football-0", time=at(NOW - 60))])
    after = ids(node.client.rank("ann"))[0]
    assert (before.startswith("football"), after.startswith("football")) == (False, True)


def test_one_bad_row_keeps_the_whole_file_out(node, tmp_path):
    rows = "".join(f"{number},Story {number},no\n" for number in range(600))
    (path := tmp_path / "articles.csv").write_text(f"id,title,premium\n{rows}x,Last,perhaps\n")
    result = broadsheet("ingest", path, "--address", node.address, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "line 602: column 'premium'" in result.stderr
    assert ids(node.client.rank()) == []


def test_a_failure_midway_says_how_many_are_stored_and_a_rerun_completes_it(node):
    stories = [Article(id=str(number), title="Story") for number in range(502)]
    with pytest.raises(BroadsheetError, match=r"500 of 503 articles .* running it again completes it"):
        send([*stories, Article(id="refused")], node.address)
    assert send(stories, node.address) == 2


def test_batches_of_long_articles_fit_a_message():
    long = [Article(id=str(number), entities=["x" * 500] * 500) for number in range(150)]
    calls = list(batches(long))
    assert [article for call in calls for article in call] == long
    assert max(UpsertArticlesRequest(articles=call).ByteSize() for call in calls) <= limits.MESSAGE_BYTES


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_polling_asks_conditionally_outlives_failures_and_stops_cleanly(site, node, stop):
    answers = [
        {"status": 503},
        {"body": rss(item("A", "/a")), "ETag": '"1"', "Last_Modified": MODIFIED},
        {"body": b"<rss>", "ETag": '"2"'},
    ]
    site.pages["/feed"] = lambda request: request.answer(**answers.pop(0) if answers else {"status": 304})
    arguments = ["ingest", f"{site.url}/feed", "--address", node.address, "--every", "0.05s"]
    command = [sys.executable, "-m", "broadsheet.cli", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: len(site.requests) > 4)
        finally:
            process.send_signal(stop)
        out, log = process.communicate(timeout=30)
    assert (process.returncode, log.count("Trying again"), "Traceback" in log) == (0, 2, False)
    assert "1 new or changed" in out
    assert "has not changed" in out
    assert (site.requests[3]["If-None-Match"], site.requests[3]["If-Modified-Since"]) == ('"1"', MODIFIED)


def test_a_dry_run_prints_what_the_options_make_of_a_file(tmp_path):
    (path := tmp_path / "articles.csv").write_text("id;Overskrift;date;paid by\n1;Bro;01/02/2024 12:00;x\n")
    options = (
        "--column title=Overskrift --ignore-column paid_by --time-zone Europe/Oslo --date-order day-first"
    )
    result = broadsheet("ingest", path, *options.split(), "--expire-after", "2d", "--dry-run")
    times = {"publish_time": "2024-02-01T11:00:00Z", "expire_time": "2024-02-03T11:00:00Z"}
    assert json.loads(result.stdout) == {"id": "1", "title": "Bro", **times}


@pytest.mark.parametrize("option", ["--expire-after=7", "--every=0", "--time-zone=Oslo", "--column=colour=x"])
def test_a_bad_option_is_named(option):
    result = broadsheet("ingest", "articles.csv", option, "--dry-run", check=False)
    assert result.stderr.startswith(f"error: {option.partition('=')[0]}: expected")
