from collections import deque

import numpy as np
import polars as pl
import pytest

from broadsheet.catalog.table import Catalog
from broadsheet.datasets.layout import read_through, read_training
from broadsheet.datasets.log import LIVE_WINDOW
from broadsheet.datasets.messages import log_events
from broadsheet.datasets.negatives import NEGATIVES
from broadsheet.replay import Replay
from broadsheet.signals.traffic import CLICKS, SHARES, VIEWS

START, DAY = 1_700_000_000, 86_400


def write_random_clicks(folder, seed, articles=60, clicks=400):
    """Half of the articles have a publish time. Clicks repeat, and some come after days of silence."""
    rng = np.random.default_rng(seed)
    published = START + rng.integers(-3 * DAY, 8 * DAY, articles)
    times = START + rng.integers(0, 8 * DAY, clicks)
    given = [int(time) if number % 2 else None for number, time in enumerate(published)]
    pl.DataFrame({"id": range(articles), "title": "A", "published": given}).write_csv(folder / "articles.csv")
    chosen = [rng.choice(np.flatnonzero(published <= max(time, published.min()))) for time in times]
    table = {"user": rng.integers(30, size=clicks), "article": chosen, "time": times}
    pl.DataFrame(table).write_csv(folder / "clicks.csv")
    return folder


def replay_of(log):
    catalog = Catalog((0, 0))
    for article in log.article_messages():
        catalog.put_article(article)
        catalog.put_vectors(article.id, np.empty(0, np.float32), content_key=1)
    return Replay(log, catalog), catalog


@pytest.mark.parametrize("seed", range(4))
def test_a_click_and_its_negatives_are_all_live_published_and_unread(tmp_path, seed):
    log = read_through(write_random_clicks(tmp_path, seed))
    (replay, catalog), clicks = replay_of(log), set()
    for split in log.splits:
        clicks |= {(user, log.articles["id"][row]) for user, _, row in split.clicks().rows()}
        for impression in replay.run(split):
            shown, live = impression.shown.tolist(), np.flatnonzero(replay.live(impression.time)).tolist()
            unread = {row for row in live if (impression.user, catalog.articles[row].id) not in clicks}
            assert set(shown) - unread == set(impression.clicked) <= set(live)
            assert len(set(shown)) == len(shown) == 1 + min(NEGATIVES, len(unread))
            assert catalog.publish_times[shown].max() < impression.time
            assert not np.isin(catalog.keys[shown], replay.readers[impression.user].clicks.keys).any()
    assert sum(len(split.clicks()) for split in log.splits) == 400


def test_the_click_has_no_favourite_place_in_its_list(tmp_path):
    [split] = read_training(write_random_clicks(tmp_path, 0)).splits
    rows = split.impressions.select("shown", "clicked").rows()
    assert 0.4 < np.mean([shown.index(click) / (len(shown) - 1) for shown, [click] in rows]) < 0.6


def test_the_training_split_gets_the_same_negatives_whatever_is_read_after_it(tmp_path):
    alone, both = read_training(write_random_clicks(tmp_path, 0)), read_through(tmp_path)
    first, second = (
        [log.articles["id"].gather(rows).to_list() for rows in log.splits[0].impressions["shown"]]
        for log in (alone, both)
    )
    assert first == second


def test_negatives_are_nobodys_views_and_every_click_is_counted(tmp_path):
    log = read_training(write_random_clicks(tmp_path, 0))
    (replay, _), [split] = replay_of(log), log.splits
    deque(replay.run(split), maxlen=0)
    total = replay.traffic.total(split.span[1])
    assert not total[[VIEWS, SHARES]].any()
    assert total[CLICKS].all()
    assert not any(len(reader.views.keys) for reader in replay.readers.values())
    events = list(log_events(log))
    assert [event.WhichOneof("kind") for event in events] == ["click"] * 320
    assert len({(event.user_id, event.id) for event in events}) == 320


def test_an_article_that_nobody_clicks_is_live_for_two_days_from_its_publication(tmp_path):
    with (write_random_clicks(tmp_path, 0) / "articles.csv").open("a") as file:
        file.write(f"quiet,A,{START + DAY}\n")
    log = read_training(tmp_path)
    row = log.articles["id"].index_of("quiet")
    times = log.splits[0].impressions.filter(pl.col("shown").list.contains(row))["time"] - START - DAY
    assert 0 < times.min() < times.max() < LIVE_WINDOW
    assert log.articles["publish_time"][row] == START + DAY
