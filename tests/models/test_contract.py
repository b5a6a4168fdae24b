"""What every model must do, through the same services."""

import numpy as np
import pytest
import torch

from broadsheet.arrays import largest
from broadsheet.bundle.manifest import FEED, SLATE, Bundle
from broadsheet.client import Article, click
from broadsheet.datasets.layout import read_training
from broadsheet.evaluation.model import ServedModel
from broadsheet.readers.profile import build_profile
from broadsheet.readers.reader import Reader
from broadsheet.signals.traffic import Traffic
from broadsheet.training.sampled.ranker import make_batch
from tests.harness import NOW, Nodes, articles, ids, whole_feed

THESES = ["nrms", "lstur", "naml", "tanr", "ensus"]
EVERY_ID = [article.id for article in articles()]


@pytest.fixture(scope="module", params=["glass", *THESES])
def served(request, trained, tmp_path_factory):
    with Nodes(bundle=trained(request.param)[0], state=tmp_path_factory.mktemp("state")) as nodes:
        yield request.param, nodes.start().stocked()


def test_it_has_learned_that_readers_keep_to_their_topics(served):
    _, client = served
    topics, margins = sorted({name.partition("-")[0] for name in EVERY_ID}), []
    for topic in topics:
        client.record_events(click(topic, f"{topic}-{number}") for number in range(4))
        page = client.rank(
            topic, candidate_ids=[f"{each}-{n}" for each in topics for n in (4, 5)], diversity=0
        )
        margins += [place for place, name in enumerate(ids(page)) if name.startswith(topic)]
    assert np.mean(margins) < 0.3 * 2 * len(topics)


@pytest.mark.parametrize("clicks", [0, 1, 6, 70])
def test_its_contributions_sum_to_the_score_and_estimates_say_so(served, clicks):
    (model, client), user = served, f"reader-of-{clicks}"
    client.record_events(click(user, name) for name in EVERY_ID[:clicks])
    for candidates in (None, EVERY_ID):
        page = client.rank(user, candidate_ids=candidates, page_size=10, explain=True)
        assert (len(page.items), page.degraded) == (10, [])
        for item in page.items:
            reason = item.explanation
            total = reason.base_value + sum(part.value for part in reason.contributions)
            assert total == pytest.approx(item.score, abs=1e-3)
            assert {part.key for part in reason.contributions if part.kind == "click"} <= set(
                EVERY_ID[:clicks]
            )
            assert reason.estimated == (model in ("nrms", "lstur", "ensus") and clicks == 70)


def test_it_serves_an_unknown_reader_and_articles_unlike_any_in_training(served):
    _, client = served
    odd = [
        Article(id="new", title="Zyxt 新闻 🙂", category="unheard of"),
        Article(id="long", title="word " * 300, summary="more " * 3_000),
    ]
    client.upsert_articles([*odd, Article(id="blank", title="\u200b")])
    assert sorted(whole_feed(client, "stranger", page_size=40)) == sorted([*EVERY_ID, "new", "long", "blank"])
    client.record_events([click("odd", "new"), click("odd", "blank")])
    assert np.isfinite([item.score for item in client.rank("odd", page_size=200).items]).all()
    assert len(client.rank(related_to="new").items) == 10


@pytest.mark.parametrize("model", THESES)
def test_its_graphs_give_the_scores_of_torch_from_no_clicks_to_fifty(trained, newsroom, model):
    folder, module, material = trained(model)
    served, rng = ServedModel(Bundle(folder), read_training(newsroom), "cpu"), np.random.default_rng(0)
    catalog, [known_user, *_] = served.catalog, material.describe.user_numbers
    for user, clicks, count in (("nobody", 0, 1), (known_user, 1, 2), ("nobody", 7, 41), (known_user, 60, 9)):
        reader, rows = Reader(), 1 + largest(rng.random(len(material.articles)), clicks + count)
        for row in rows[:clicks]:
            reader.click(catalog.articles[row].id, catalog.keys[row], NOW)
        profile, rows = build_profile(catalog, reader), rows[clicks:]
        readers = material.describe.stack([material.describe(user, profile)]).take(np.array([0]))
        with torch.no_grad():
            expected, _ = module(
                make_batch(material.features(module), readers, rows[None], torch.device("cpu"))
            )
        for head in (FEED, SLATE):
            _, scores = served.score(
                head, Traffic(), profile, served.encode(head, user, profile).vector, rows, NOW
            )
            np.testing.assert_allclose(scores, expected[0], atol=2e-4)
