import numpy as np
import pytest

from broadsheet.client import Article, click, impression
from broadsheet.signals.traffic import LAG
from tests.harness import NOW, articles, at, crowd, eventually, ids, needs_gpu


def scores(page):
    return {item.article_id: item.score for item in page.items}


def test_an_unknown_reader_gets_the_latest_and_then_what_is_trending(client):
    assert np.mean([int(name[-1]) for name in ids(client.rank("stranger"))]) < 2
    assert "health-6" not in ids(client.rank("stranger"))
    client.record_events(crowd("health-6"))
    assert "health-6" in ids(client.rank("stranger"))[:3]
    assert scores(client.rank("")) == scores(client.rank("stranger"))


def test_clicks_change_that_readers_very_next_feed_and_nobody_elses(client):
    before = client.rank("ann")
    client.record_events([click("ann", "space-6"), click("ann", "space-7")])
    assert sum(name.startswith("space") for name in ids(client.rank("ann"))) >= 4
    assert scores(client.rank("bob")) == scores(before)


def test_others_events_count_after_the_lag(nodes, client):
    before = scores(client.rank("stranger", page_size=100))
    client.record_events(crowd("health-6", now=NOW + 160))
    assert scores(client.rank("stranger", page_size=100)) == before
    nodes.clock.now += LAG
    eventually(lambda: "health-6" in ids(client.rank("stranger"))[:3])


def test_a_new_article_is_recommended_at_once_even_on_a_topic_that_training_never_saw(client):
    stories = [
        "Grandmaster wins chess final",
        "Chess prodigy beats grandmaster",
        "Chess championship ends in draw",
    ]
    client.upsert_articles(
        Article(id=f"chess-{i}", title=title, category="Chess") for i, title in enumerate(stories)
    )
    client.record_events([click("ann", "chess-0"), click("ann", "chess-1")])
    assert ids(client.rank("ann"))[0] == "chess-2"


def test_a_click_that_arrives_before_its_article_counts_once_the_article_is_there(client):
    client.record_events([click("ann", "late")])
    assert not client.get_user("ann").topics
    client.upsert_articles([Article(id="late", title="Comet spotted", category="science")])
    assert [(topic.topic, topic.weight) for topic in client.get_user("ann").topics] == [("science", 1)]


def test_paging_reaches_every_unread_article_once(client):
    client.record_events([click("ann", "film-0")])
    seen, token = [], ""
    while token or not seen:
        page = client.rank("ann", page_size=7, page_token=token, exclude_ids=["film-1"])
        seen, token = seen + ids(page), page.next_page_token
    assert sorted(seen) == sorted({article.id for article in articles()} - {"film-0", "film-1"})


def test_named_candidates_come_back_in_score_order_without_unknown_or_read_ones(client):
    client.record_events([click("ann", "film-0")])
    page = client.rank("ann", candidate_ids=["food-1", "film-1", "film-0", "nowhere", "film-1"])
    assert ids(page) == ["film-1", "food-1"]
    assert not client.rank("ann", candidate_ids=["nowhere"], explain=True).items


def test_an_empty_catalogue_gives_an_empty_page(nodes):
    page = nodes.start().client.rank("ann", explain=True)
    assert (ids(page), page.next_page_token, list(page.degraded)) == ([], "", [])


@pytest.mark.parametrize("candidates", [None, ("film-0", "soon", "over", "food-0")])
def test_withdrawn_embargoed_and_expired_articles_are_not_served(nodes, client, candidates):
    def served():
        return set(ids(client.rank("ann", page_size=200, candidate_ids=candidates))) & {
            "film-0",
            "soon",
            "over",
        }

    soon, over = Article(id="soon", title="A", publish_time=at(NOW + 5)), Article(id="over", title="B")
    over.expire_time = at(NOW + 5)
    client.withdraw_articles("film-0")
    client.upsert_articles([soon, over, *articles()])
    assert served() == {"over"}
    nodes.clock.now += 5
    assert served() == {"soon"}
    client.restore_articles("film-0")
    assert served() == {"soon", "film-0"}


def test_repeating_an_upsert_changes_nothing_and_a_correction_keeps_the_first_stamp(nodes, client):
    assert client.upsert_articles([Article(id="x", title="Comet spotted")]).changed_count == 1
    nodes.clock.now += 600
    before = client.rank(candidate_ids=["x"]).items[0]
    assert client.upsert_articles([Article(id="x", title="Comet spotted"), *articles()]).changed_count == 0
    client.upsert_articles([Article(id="x", title="Soup recipe")])
    after = client.rank(candidate_ids=["x"]).items[0]
    assert (after.title, after.score != before.score) == ("Soup recipe", True)
    client.upsert_articles([Article(id="x", title="Comet spotted")])
    assert client.rank(candidate_ids=["x"]).items[0] == before


def test_follows_raise_a_topic_mutes_remove_it_and_erasure_forgets_both(client):
    stranger = scores(client.rank("ann"))
    client.update_interests("ann", follow="Cycling", mute=["culture", "FOOD"])
    client.record_events([click("ann", "film-0")])
    everything = ids(client.rank("ann", page_size=200))
    assert everything[0].startswith("cycling")
    assert not [name for name in everything if name.startswith(("film", "music", "food"))]
    client.update_interests("ann", reset="food")
    user = client.get_user("ann")
    assert (user.follow, user.mute) == (["Cycling"], ["culture"])
    client.erase_user("ann")
    assert client.get_user("ann").ByteSize() == 0
    assert scores(client.rank("ann")) == stranger


def test_an_event_sent_again_after_an_erasure_does_not_bring_the_reader_back(nodes, client):
    client.record_events([before := click("ann", "film-0", time=at(NOW - 1))])
    client.erase_user("ann")
    client.record_events([before, click("ann", "film-1")])
    assert client.get_user("ann").click_ids == ["film-1"]


def test_an_empty_list_of_candidates_is_not_taken_for_the_whole_catalogue(client):
    with pytest.raises(ValueError, match="candidate_ids is empty"):
        client.rank("ann", candidate_ids=[])


def test_duplicate_late_and_future_events_leave_a_sound_history(nodes, client):
    first = click("ann", "film-0")
    client.record_events([first, click("ann", "film-1", time=at(NOW + 1e6))])
    nodes.clock.now += 10
    client.record_events([click("ann", "film-2"), first, click("ann", "film-3", time=at(NOW - 1e6))])
    assert client.get_user("ann").click_ids == ["film-3", "film-0", "film-1", "film-2"]


def test_a_bot_counts_as_one_reader_and_cannot_make_an_article_trend(client):
    def hammer(seconds):
        for when in (at(NOW - 100 - second) for second in seconds):
            client.record_events(
                [impression("bot", ["food-7"], time=when), click("bot", "food-7", time=when)]
            )
        return client.rank("stranger", page_size=100, explain=True)

    client.record_events(crowd("health-6"))
    once, page = hammer([0]), hammer(range(1, 200))
    assert scores(page) == scores(once)
    assert ids(page)[0] == "health-6"
    assert "popular" not in page.items[ids(page).index("food-7")].explanation.text


def test_the_starter_bundle_makes_a_sensible_personal_feed(nodes, starter):
    client = nodes.start(bundle=starter).stocked()
    assert all(name.endswith("-0") for name in ids(client.rank("ann", diversity=0)))
    client.record_events(crowd("health-6"))
    assert ids(client.rank("ann"))[0] == "health-6"
    client.record_events([click("ann", "space-6")])
    assert sum(name.startswith("space") for name in ids(client.rank("ann"))[:5]) >= 4


@needs_gpu
def test_a_gpu_serves_the_same_feed_as_the_cpu(nodes, tmp_path):
    pages = []
    for device in ("cpu", "cuda"):
        node = nodes.start(device=device, state=tmp_path / device)
        node.stocked().upsert_articles(Article(id=f"x{n}", title=f"Story number {n}") for n in range(400))
        node.stop()  # the restart builds the index
        client = nodes.start(device=device, state=tmp_path / device).client
        client.record_events([*crowd("health-6"), click("ann", "space-6")])
        pages.append(client.rank("ann", explain=True))
    assert scores(pages[1]) == pytest.approx(scores(pages[0]), abs=1e-3)
    for item in pages[1].items:
        total = item.explanation.base_value + sum(part.value for part in item.explanation.contributions)
        assert total == pytest.approx(item.score, abs=1e-3)
