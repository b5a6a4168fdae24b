from datetime import timedelta

import pytest

from broadsheet.client import Article, click
from tests.harness import NOW, articles, at, crowd, ids, whole_feed

LABELLED = {
    "danish": {"language": "da", "source": "Wire", "regions": ["North"]},
    "british": {"language": "en-GB", "source": "desk", "regions": ["south", "north"]},
    "american": {"language": "en_us", "source": "desk", "regions": ["west"]},
    "english": {"language": "EN", "subcategory": "Extra"},
    "paid": {"entitlement": "Premium"},
}
TITLES = ["Ferry strike ends", "Opera house reopens", "Wheat prices fall", "Otters return", "Tax plan leaked"]


@pytest.fixture
def labelled(nodes):
    client = nodes.start().client
    client.upsert_articles(
        Article(id=name, title=title, category="news", publish_time=at(NOW - 3_600 * hours), **fields)
        for hours, (title, (name, fields)) in enumerate(zip(TITLES, LABELLED.items(), strict=True))
    )
    return client


def test_each_filter_admits_just_its_articles_on_every_list(labelled):
    cases = [
        ({}, "danish british american english"),
        ({"entitlements": ["PREMIUM", "other"]}, "danish british american english paid"),
        ({"entitlements": "other"}, "danish british american english"),
        ({"sections": "extra"}, "english"),
        ({"sections": "nowhere"}, ""),
        ({"languages": "en"}, "british american english"),
        ({"languages": ["en-gb", "da-DK"]}, "british english danish"),
        ({"sources": "wire"}, "danish"),
        ({"regions": "north"}, "danish british english"),
        ({"max_age": timedelta(minutes=90)}, "danish british"),
        ({"sources": "desk", "regions": "west"}, "american"),
    ]
    for path in ({}, {"order": "trending"}, {"order": "latest"}, {"candidate_ids": list(LABELLED)}):
        for wanted, expected in cases:
            assert sorted(ids(labelled.rank("ann", **path, **wanted))) == sorted(expected.split()), wanted
    assert ids(labelled.rank(related_to="paid", sources="wire")) == ["danish"]


def test_a_narrow_filter_fills_the_page_from_old_articles_among_many_new_ones(nodes, starter):
    node = nodes.start(bundle=starter)
    node.client.upsert_articles(Article(id=f"new-{n}", title=f"Bulletin {n}") for n in range(700))
    old = articles(NOW - 90 * 86_400)[::8]
    for article in old:
        article.source = "archive"
    node.client.upsert_articles(old)
    node.stop()  # the restart builds the index
    client = nodes.start(bundle=starter).client
    client.record_events([click("ann", "new-1"), click("ann", "new-2")])
    assert len(client.rank("ann", sources="archive").items) == 10
    assert sorted(whole_feed(client, "ann", sources="archive")) == sorted(article.id for article in old)


def test_a_correction_that_puts_an_article_behind_the_paywall_takes_it_out_of_free_feeds(labelled):
    labelled.upsert_articles([Article(id="danish", title=TITLES[0], entitlement="premium")])
    assert "danish" not in ids(labelled.rank("ann"))


def test_trending_and_latest_lists_follow_their_own_order_and_say_so(client):
    client.record_events([*crowd("health-6"), *crowd("film-7", readers=9)])
    trending = client.rank("ann", order="trending", explain=True).items
    assert [item.article_id for item in trending[:2]] == ["health-6", "film-7"]
    assert [item.placements[0] for item in trending[:3]] == ["trending", "trending", "latest"]
    assert trending[0].explanation.text == "It is placed by how much it is being read."
    ages = [int(name[-1]) for name in whole_feed(client, "ann", order="latest")]
    assert (ages, len(ages)) == (sorted(ages), len(articles()))


def test_related_articles_are_the_most_alike_without_the_article_or_its_other_versions(client):
    client.upsert_articles(
        [
            Article(id="comet", title="Astronomers spot a distant comet", story_id="c"),
            Article(id="update", title="Comet is larger than first thought", story_id="c"),
            Article(id="like", title="Stargazers gather to watch a bright comet"),
        ]
    )
    nearest = ids(client.rank(related_to="comet", page_size=5))
    assert {name.partition("-")[0] for name in nearest} == {"like", "space"}
    assert not {"comet", "update"} & set(whole_feed(client, "", related_to="comet"))
