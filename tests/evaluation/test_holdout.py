import pytest

from broadsheet.bundle.manifest import Bundle
from broadsheet.evaluation.clicks import clicks_of
from broadsheet.evaluation.holdout import Holdout
from broadsheet.evaluation.plan import Plan
from broadsheet.evaluation.protocol import evaluate
from broadsheet.evaluation.visit import Visit
from broadsheet.replay import Replay


def test_each_readers_last_click_meets_99_articles_that_existed_and_that_they_never_clicked(log, outcome):
    test, catalog = log.splits[-1], outcome.catalog
    ever, last = {}, {}
    for split in log.splits:
        for user, articles in split.histories.select("user", "articles").iter_rows():
            ever.setdefault(user, set()).update(row + 1 for row in articles)
        for user, [clicked] in split.impressions.select("user", "clicked").iter_rows():
            ever[user].add(clicked + 1)
            if split is test:
                last[user] = clicked + 1

    holdout = Holdout(test, clicks_of(log.splits), catalog)
    visits = [Visit(impression, None) for impression in Replay(log, catalog).run(test)]
    cases = [case.impression for visit in visits if (case := holdout.case(visit))]
    assert sorted((case.user, *case.clicked) for case in cases) == sorted(last.items())
    for case in cases:
        assert len(set(case.shown)) == 100
        assert ever[case.user].intersection(case.shown) == {last[case.user]}
        assert (catalog.publish_times[case.shown] <= case.time).all()
    assert len({case.shown.tolist().index(case.clicked[0]) for case in cases}) > 30


def test_leave_one_out_puts_chance_at_a_tenth_and_a_trained_model_far_above(bundle, log, outcome):
    held = evaluate([Bundle(bundle)], log, Plan("leave-one-out", ["random"]))
    model, chance = (result.estimates for result in held.results)
    assert held.impressions == log.splits[-1].impressions["user"].n_unique()
    assert chance["hr@10"].mean == pytest.approx(0.1, abs=0.08)
    assert model["hr@10"].low > 0.5
    assert model["count@10"].mean > chance["count@10"].mean
    assert (held.scores == outcome.scores).all()
