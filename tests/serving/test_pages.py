from collections import Counter

import numpy as np
import pytest

from broadsheet.client import Article, click, impression
from tests.harness import NOW, articles, at, crowd, ids, logged_pages, whole_feed

RATES = "Central bank raises interest rates by half a point"


@pytest.mark.parametrize(
    "path", [{}, {"order": "trending"}, {"order": "latest"}, {"candidate_ids": list("abcdefghijk")}]
)
def test_near_duplicates_and_versions_have_one_place_in_a_whole_feed(client, path):
    client.upsert_articles(
        [
            Article(id="a", title=RATES),
            Article(id="b", title=f"{RATES}, officials say"),
            Article(id="c", title=RATES.upper()),
            Article(id="j", title="Prime Minister Resigns After Budget Defeat"),
            Article(id="k", title="Prime Minister Quits After Budget Defeat"),
            Article(id="d", title="Storm is coming", story_id="storm"),
            Article(id="e", title="Clean-up begins on the coast", story_id="storm"),
            Article(id="f", title="League table after week 9"),
            Article(id="g", title="League table after week 10"),
            Article(id="h", title="Council in Northfield approves the new budget after a long debate"),
            Article(id="i", title="Council in Southfield approves the new budget after a long debate"),
        ]
    )
    served = set(whole_feed(client, "ann", page_size=2, **path))
    assert [len(served & set(story)) for story in ("abc", "jk", "de", "fg", "hi")] == [1, 1, 1, 2, 2]


def test_the_best_version_of_a_story_takes_its_place(client):
    client.upsert_articles(
        Article(id=f"v{n}", title=a.title, story_id="s") for n, a in enumerate(articles(NOW)[:3])
    )
    versions = ["v0", "v1", "v2"]
    others = {name: set(versions) - {name} for name in versions}
    alone = {
        name: client.rank(candidate_ids=versions, exclude_ids=others[name]).items[0].score
        for name in versions
    }
    assert ids(client.rank(candidate_ids=versions)) == [max(alone, key=alone.get)]


def test_hundreds_of_versions_of_one_story_do_not_crowd_out_the_rest(client):
    client.upsert_articles(
        Article(id=f"live-{n}", title="Election night live", story_id="live") for n in range(600)
    )
    for order in ("feed", "latest"):
        feed = whole_feed(client, "ann", order=order, page_size=40)
        assert len(feed) == len(articles()) + 1


def test_a_copy_of_a_read_article_is_left_out_but_tomorrows_edition_is_not(nodes, client):
    client.upsert_articles(Article(id=name, title="Morning briefing") for name in ("read", "copy"))
    client.record_events([click("ann", "read")])
    assert not ids(client.rank("ann", candidate_ids="copy"))
    nodes.clock.now += 86_400
    client.upsert_articles([Article(id="next", title="Morning briefing")])
    assert ids(client.rank("ann", candidate_ids=["copy", "next"])) == ["next"]


def test_a_headline_that_is_passed_over_again_and_again_fades_for_that_reader(client):
    client.record_events(crowd("health-6"))
    assert ids(client.rank("ann"))[0] == "health-6"
    client.record_events(impression("ann", "health-6") for _ in range(12))
    assert "health-6" not in ids(client.rank("ann"))
    [item] = client.rank("ann", candidate_ids="health-6", explain=True).items
    assert (item.placements, "passed it over" in item.explanation.text) == (["faded"], True)
    assert ids(client.rank("bob"))[0] == "health-6"


def test_diversity_trades_score_for_variety_and_names_every_move(client):
    client.record_events(click("ann", f"{topic}-{n}") for topic in ("football", "cycling") for n in (6, 7))
    pages = [client.rank("ann", diversity=setting, explain=True).items for setting in (0, None, 1)]
    topics = [len({item.article_id.partition("-")[0] for item in page}) for page in pages]
    assert topics[2] >= topics[1] > topics[0]
    plain = [item.score for item in pages[0]]
    assert plain == sorted(plain, reverse=True)
    assert not any(item.placements for item in pages[0])
    for place, item in enumerate(pages[2]):
        if any(later.score > item.score for later in pages[2][place:]):
            assert item.placements == ["variety"]
            assert item.explanation.text.endswith("It was moved up for variety and balance.")


@pytest.mark.parametrize("field", ["category", "source"])
def test_no_category_or_source_takes_over_a_page_while_others_can_fill_it(nodes, field):
    client, stock = nodes.start(topic_cap=0.3, source_cap=0.3).client, articles()
    for article in stock:
        article.category = ""
        setattr(article, field, "big" if int(article.id[-1]) < 6 else article.subcategory)
    client.upsert_articles(stock)
    assert sum(int(name[-1]) < 6 for name in ids(client.rank("ann"))) == 3
    assert len(client.rank("ann", **{"sections" if field == "category" else "sources": "big"}).items) == 10


def test_a_minor_interest_is_retrieved_and_reaches_the_page(nodes, starter):
    client = nodes.start(bundle=starter).client
    football = [
        Article(id=f"match-{n}", title=f"Striker scores in football match {n}", category="sport")
        for n in range(300)
    ]
    space = [article for article in articles(NOW - 86_400) if article.subcategory == "space"]
    client.upsert_articles(football + space)
    client.record_events(click("ann", a.id) for a in [*space[:2], *football[:12]])
    assert Counter(name.partition("-")[0] for name in ids(client.rank("ann"))) == {"match": 6, "space": 4}


def favour_the_stock(client):
    for topic in {article.subcategory for article in articles()}:
        client.set_rule({"topic": topic, "boost": 1_000}, editor="eve")


def test_new_articles_are_explored_as_often_as_their_logged_probabilities_say(nodes):
    node = nodes.start(exploration=0.15)
    client = node.stocked(NOW - 2 * 86_400)
    client.upsert_articles(
        Article(id=f"new-{n}", title=a.title[::-1], category="dull", publish_time=at(NOW - 47 * 3_600))
        for n, a in enumerate(articles()[::24])
    )
    favour_the_stock(client)
    pages = [client.rank(f"reader-{n}", explain=True) for n in range(400)]
    drawn = [item for page in pages for item in page.items if item.placements == ["exploration"]]
    assert {item.probability for item in drawn} == {1.5 / 4}
    assert all("by chance" in item.explanation.text for item in drawn)
    counts = Counter(item.article_id for page in pages for item in page.items)
    for item in (item for page in pages for item in page.items):
        assert counts[item.article_id] / len(pages) == pytest.approx(item.probability, abs=0.08)
    assert ids(client.rank("reader-0")) == ids(pages[0])
    assert not any(name.startswith("new") for name in ids(client.rank("reader-0", diversity=0)))
    node.stop()
    logged = logged_pages(nodes)[: len(pages)]
    np.testing.assert_array_equal(
        [page.probabilities for page in logged], [[item.probability for item in page.items] for page in pages]
    )


def test_a_new_article_is_explored_until_many_have_seen_it_or_an_editor_lowers_it(nodes):
    client = nodes.start(exploration=0.5).client
    stock = [
        *articles(NOW - 2 * 86_400),
        Article(id="new", title="Drains inspected", publish_time=at(NOW - 47 * 3_600)),
    ]
    for article in stock:
        article.source = "the only one"
    client.upsert_articles(stock)
    favour_the_stock(client)
    assert "new" in ids(client.rank("ann"))
    lowering = client.set_rule({"article_id": "new", "boost": 0.5}, editor="eve").rule
    assert "new" not in ids(client.rank("ann"))
    client.remove_rule(lowering.id, editor="eve")
    client.record_events(impression(f"reader-{n}", "new", time=at(NOW - 70)) for n in range(120))
    assert not any("exploration" in item.placements for item in client.rank("ann").items)
