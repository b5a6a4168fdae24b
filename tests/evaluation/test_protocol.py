import shutil

import numpy as np
import pytest

from broadsheet.bundle.manifest import Bundle
from broadsheet.datasets.layout import read_through
from broadsheet.datasets.messages import log_events
from broadsheet.evaluation.plan import Plan
from broadsheet.evaluation.protocol import evaluate
from broadsheet.evaluation.summary import summarise, terminal_table
from broadsheet.signals.traffic import LAG


def sizes_of(log):
    return log.splits[-1].impressions["shown"].list.len().to_numpy()


def test_training_finds_the_planted_tastes_and_beats_trending(outcome):
    metrics = summarise(outcome)
    assert metrics["auc"] > 0.75
    assert metrics["feed_hr@10"] > metrics["trending_hr@10"] + 0.05


def test_reasons_are_faithful_and_follows_are_obeyed(outcome):
    metrics = summarise(outcome)
    assert metrics["reasons/drop_credited"] > max(
        metrics["reasons/drop_random"], metrics["reasons/drop_attended"]
    )
    assert metrics["reasons/described"] > 0.9
    assert metrics["followed/count"] >= 6


def test_the_composed_page_gives_up_few_hits_for_variety(outcome):
    metrics = summarise(outcome)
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

    other = read_through(tmp_path / "flipped")
    changed = evaluate([Bundle(bundle)], other, Plan(sample_size=1))
    assert other.splits[-1].impressions["clicked"][first].len() > 1
    unaware = (times < times[first] + LAG).repeat(sizes_of(log))
    np.testing.assert_array_equal(changed.scores[unaware], outcome.scores[unaware])
    assert (changed.scores != outcome.scores)[~unaware].mean() > 0.5


def test_the_server_gives_the_evaluators_scores_for_the_same_events(nodes, log, outcome):
    client, test, ids = nodes.start().client, log.splits[-1], log.articles["id"]
    client.upsert_articles(log.article_messages())
    pending = sorted(log_events(log), key=lambda event: event.event_time.ToMicroseconds())
    expected = np.split(outcome.scores, sizes_of(log).cumsum()[:-1])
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


def test_a_bundle_scores_the_same_beside_others_as_alone(bundle, log, outcome):
    together = evaluate([Bundle(bundle)] * 2, log, Plan(retrieval_bundle=Bundle(bundle)))
    first, second = together.results
    assert (first.name, second.name) == (bundle.name, f"{bundle.name} (2)")
    for key in ("auc", "feed_hr@10", "page_hr@10", "page_ils", "recall/nearest", "calibration@5"):
        assert first.estimates[key] == second.estimates[key]
        assert second.estimates[key] == pytest.approx(outcome.results[0].estimates[key])
    assert "page_ils/1" not in second.estimates


def test_a_long_split_has_its_feeds_sampled_and_all_its_impressions_judged(bundle, log, outcome, monkeypatch):
    monkeypatch.setattr("broadsheet.evaluation.slates._BATCH", 37)
    sampled = evaluate([Bundle(bundle)], log, Plan(baselines=["random"], sample_size=30, panel_size=10))
    assert [len(result.lists["feed"]) for result in sampled.results] == [30, 10]
    assert summarise(sampled)["auc"] == pytest.approx(summarise(outcome)["auc"])
    assert "sample of 30 impressions" in terminal_table(sampled)


def test_the_slices_divide_the_impressions(outcome):
    metrics, sizes = summarise(outcome), outcome.slice_sizes
    for pair in (("cold", "warm"), ("fresh", "older")):
        total = sum(sizes[name] * metrics[f"auc/{name}"] for name in pair)
        assert total / outcome.impressions == pytest.approx(metrics["auc"])


def test_a_share_of_the_traffic_counts_that_share_of_the_readers(bundle, log):
    assert sum(map(Plan(traffic_share=0.1).counts, map(str, range(5_000)))) == pytest.approx(500, abs=60)
    silent = summarise(evaluate([Bundle(bundle)], log, Plan(traffic_share=0, sample_size=40)))
    assert silent["trending_hr@10"] == 0 < silent["feed_hr@10"]


def test_the_pipeline_picks_from_the_archive_too_but_never_from_the_future(bundle, log, outcome):
    whole = evaluate([Bundle(bundle)], log, Plan("pipeline", ["random"], sample_size=60))
    sample = whole.sample
    for result in whole.results:
        for kind in result.lists.keys() - {"given"}:
            lists = result.lists[kind]
            assert (sample.publish_times[lists] <= sample.times[:, None] - LAG).all()
            assert not any(np.isin(*pair).any() for pair in zip(lists, sample.histories, strict=True))
    assert not outcome.sample.live[whole.results[0].lists["neighbours"]].all()
