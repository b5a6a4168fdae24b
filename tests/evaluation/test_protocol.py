import shutil

import numpy as np
import pytest

from broadsheet.bundle.manifest import Bundle
from broadsheet.datasets.layout import read_through
from broadsheet.datasets.messages import log_events
from broadsheet.evaluation.protocol import evaluate
from broadsheet.evaluation.report import summarise
from broadsheet.signals.traffic import LAG


@pytest.fixture(scope="module")
def log(newsroom):
    return read_through(newsroom)


@pytest.fixture(scope="module")
def outcome(bundle, log):
    return evaluate(Bundle(bundle), log)


def test_training_finds_the_planted_tastes_and_beats_trending(outcome, log):
    metrics = summarise(outcome, log.splits[-1])
    assert metrics["auc"] > 0.75
    assert metrics["feed_hr@10"] > metrics["trending_hr@10"] + 0.05


def test_the_composed_page_gives_up_few_hits_for_variety(outcome, log):
    metrics = summarise(outcome, log.splits[-1])
    assert metrics["page_ils/1"] < metrics["page_ils"] < metrics["feed_ils"] < metrics["neighbours_ils"]
    assert metrics["page_hr@10"] > 0.85 * metrics["feed_hr@10"]
    assert metrics["recall/all"] >= max(metrics["recall/nearest"], metrics["recall/trending"]) > 0


def test_no_score_depends_on_its_own_label_or_one_under_a_minute_older_or_a_later_one(
    bundle, newsroom, log, outcome, tmp_path
):
    times = log.splits[-1].impressions["time"].to_numpy()
    gaps = np.diff(times)
    first = next(i for i in range(len(times) // 2, len(gaps)) if 0 < gaps[i] < LAG and gaps[i - 1] > 0)
    path = shutil.copytree(newsroom, tmp_path / "flipped") / "dev" / "behaviors.tsv"
    lines = path.read_text().splitlines()
    flipped = [line.replace("-0", "-x").replace("-1", "-0").replace("-x", "-1") for line in lines[first:]]
    path.write_text("\n".join(lines[:first] + flipped))

    changed = evaluate(Bundle(bundle), read_through(tmp_path / "flipped"))
    unaware = (times < times[first] + LAG).repeat(outcome.sizes)
    assert (changed.clicked != outcome.clicked)[unaware].sum() >= 2 * outcome.sizes[first]
    np.testing.assert_array_equal(changed.scores[unaware], outcome.scores[unaware])
    assert (changed.scores != outcome.scores)[~unaware].mean() > 0.5


def test_the_server_gives_the_evaluators_scores_for_the_same_events(nodes, log, outcome):
    client, test, ids = nodes.start().client, log.splits[-1], log.articles["id"]
    client.upsert_articles(log.article_messages())
    pending = sorted(log_events(log), key=lambda event: event.event_time.ToMicroseconds())
    expected = np.split(outcome.scores, outcome.sizes.cumsum()[:-1])
    compared = 0
    for index, row in list(enumerate(test.impressions.iter_rows(named=True)))[::5]:
        nodes.clock.now = row["time"]
        due = sum(event.event_time.ToSeconds() <= row["time"] - LAG for event in pending)
        client.record_events(pending[:due])
        pending = pending[due:]
        shown = ids.gather(row["shown"]).to_list()
        scores = dict(zip(shown, expected[index], strict=True))
        page = client.rank(row["user"], candidate_ids=shown)
        assert set(scores) - set(client.get_user(row["user"]).click_ids) >= {
            item.article_id for item in page.items
        }
        for item in page.items:
            assert item.score == pytest.approx(scores[item.article_id], abs=1e-4)
        compared += len(page.items)
    assert compared > 500
