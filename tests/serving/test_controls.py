import random

import pytest

from broadsheet.client import Article, ProfileEdit, Rule, click
from tests.harness import NOW, articles, at, crowd, ids, logged_pages, whole_feed


def scored(page):
    return [(item.article_id, item.score) for item in page.items]


def test_a_dropped_topic_stops_shaping_the_feed_and_later_clicks_do_not_undo_that(client):
    client.update_interests("ann", drop="space")
    client.record_events([click("ann", "space-6"), click("ann", "space-7")])
    user = client.get_user("ann")
    assert (user.drop, user.topics, [(t.topic, t.weight) for t in user.mix]) == (
        ["space"],
        [],
        [("science", 1)],
    )
    assert scored(client.rank("ann")) == scored(client.rank(exclude_ids=["space-6", "space-7"]))
    client.update_interests("ann", reset="space")
    assert ids(client.rank("ann"))[0].startswith("space")


@pytest.mark.parametrize("path", [{}, {"order": "latest"}, {"candidate_ids": ["film-0", "wired", "food-0"]}])
def test_hidden_articles_and_sources_stay_out_even_if_pinned_until_they_are_unhidden(nodes, path):
    client = nodes.start_apart()["ranking"].stocked()
    client.upsert_articles([Article(id="wired", title="Ferry strike", source="Sport")])
    client.set_rule(Rule(article_id="wired", pin=1), editor="eve")
    everything = set(whole_feed(client, "ann", page_size=50, **path))
    client.update_interests("ann", hide_article_ids="film-0", hide_sources="sport")
    assert everything - set(whole_feed(client, "ann", page_size=50, **path)) == {"film-0", "wired"}
    data = client.export_user("ann")
    assert ([each.article_id for each in data.hidden_articles], data.hidden_sources) == (
        ["film-0"],
        ["sport"],
    )
    client.update_interests("ann", unhide_article_ids="film-0", unhide_sources="SPORT")
    assert set(whole_feed(client, "ann", page_size=50, **path)) == everything


def test_a_forgotten_click_stays_forgotten_when_it_comes_again_or_late(client):
    client.record_events(events := [click("ann", "space-6"), click("ann", "film-1")])
    client.update_interests("ann", forget_click_ids="space-6")
    client.record_events([*events, click("ann", "space-6", time=at(NOW - 5))])
    assert [(each.article_id, bool(each.title)) for each in client.get_user("ann").history] == [
        ("film-1", True)
    ]
    client.withdraw_articles("film-1")
    assert client.get_user("ann").history[0].title == ""


def test_a_readers_wish_for_variety_holds_until_a_request_says_otherwise(client):
    client.record_events(click("ann", f"{topic}-6") for topic in ("football", "cycling"))
    pages = {setting: ids(client.rank("ann", diversity=setting)) for setting in (0, 1)}
    for setting in (1, 0):
        client.update_interests("ann", diversity=setting)
        assert ids(client.rank("ann")) == pages[setting] != ids(client.rank("ann", diversity=1 - setting))


def test_six_followed_topics_get_six_of_ten_places_however_stale(nodes):
    client, stock = nodes.start(exploration=0.2).client, articles()
    rng = random.Random(0)
    for number, article in enumerate(articles(NOW - 20 * 86_400)):
        stock.append(
            Article(
                id=f"old-{number}",
                title=f"Archive {number}",
                category="one",
                subcategory=f"niche{number % 24}",
                publish_time=article.publish_time,
            )
        )
    client.upsert_articles(stock)
    for user in map(str, range(10)):
        client.update_interests(user, follow=(topics := [f"niche{n}" for n in rng.sample(range(24), 6)]))
        followed = [item for item in client.rank(user, explain=True).items if item.subcategory in topics]
        assert len(followed) >= 6
        assert all("follow" in item.explanation.text for item in followed)


def test_a_preview_is_the_page_that_the_edit_gives_and_stores_nothing(nodes):
    node = nodes.start()
    client = node.stocked()
    client.record_events([click("ann", "space-6"), click("ann", "film-1"), click("ann", "food-1")])
    client.update_interests("ann", mute="health")
    before, edit = (
        client.export_user("ann"),
        {
            "follow": ["music"],
            "mute": ["sport"],
            "drop": ["film"],
            "reset": ["health"],
            "forget_click_ids": ["space-6"],
        },
    )
    preview = client.rank("ann", what_if=ProfileEdit(**edit), explain=True, page_size=60)
    assert client.export_user("ann") == before
    client.update_interests("ann", **edit)
    real = client.rank("ann", explain=True, page_size=60)
    assert preview.items == real.items
    node.stop()
    assert [page.rank_id for page in logged_pages(nodes)] == [real.rank_id]


def test_a_counterfactual_really_takes_the_article_off_the_page(client):
    client.record_events(
        [*crowd("health-6"), click("ann", "space-6"), click("ann", "space-7"), click("ann", "film-1")]
    )
    client.set_rule(Rule(article_id="food-7", pin=1), editor="eve")
    assert [
        (each.on_page, each.found)
        for each in (client.find_counterfactual("ann", name) for name in ("food-7", "nowhere"))
    ] == [(True, False), (False, False)]
    target = [name for name in ids(client.rank("ann")) if name.startswith("space")][-1]
    found = client.find_counterfactual("ann", target)
    assert (found.found, target in ids(client.rank("ann"))) == (True, True)
    client.update_interests(
        "ann", forget_click_ids=[each.article_id for each in found.clicks], drop=found.topics
    )
    assert target not in ids(client.rank("ann"))


def test_everyones_mix_is_each_categorys_share_of_the_clicks(client):
    client.record_events([*crowd("film-6", readers=30), *crowd("space-6", readers=10)])
    topics = client.list_topics().topics
    assert [(t.topic, round(t.weight, 2)) for t in topics[:2]] == [("culture", 0.75), ("science", 0.25)]
    assert {t.topic for t in topics} == {article.category for article in articles()}
