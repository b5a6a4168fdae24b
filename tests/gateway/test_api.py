from typing import get_args

import pytest

from broadsheet.client.methods import Style
from tests.gateway.site import reader_of

CYCLING = ["cycling-0", "cycling-1", "cycling-2"]


def feed(visitor, **page):
    return visitor.post("feed", json=page).raise_for_status().json()


def ids(page):
    return [item["article_id"] for item in page["items"]]


def read(visitor, article_ids):
    events = [{"id": name, "kind": "click", "article_id": name} for name in article_ids]
    visitor.post("events", json={"events": events}).raise_for_status()


def edit(visitor, **change):
    visitor.patch("profile", json=change).raise_for_status()


def profile(visitor):
    return visitor.get("profile").raise_for_status().json()


def test_pages_follow_one_another_with_reasons_and_no_repeats(visitor):
    first = feed(visitor, page_size=5)
    second = feed(visitor, page_size=5, page_token=first["next_page_token"])
    assert len({*ids(first), *ids(second)}) == 10
    assert all(item["explanation"]["text"] for item in first["items"])


def test_a_list_may_be_the_latest_a_section_or_related(visitor):
    times = [item["publish_time"] for item in feed(visitor, order="latest", page_size=30)["items"]]
    assert times == sorted(times, reverse=True)
    assert {item["category"] for item in feed(visitor, section="sport")["items"]} == {"sport"}
    assert ids(feed(visitor, related_to="cycling-0"))[0].startswith("cycling")


def test_only_web_addresses_are_passed_on(visitor):
    urls = {item["article_id"]: item["url"] for item in feed(visitor, section="odd")["items"]}
    assert urls == {"markup": "", "script": "", "spaced": "", "linked": "https://news.example/story"}


def test_an_event_sent_twice_counts_once(visitor):
    batch = {"events": [{"id": "once", "kind": "impression", "article_ids": ["cycling-0"]}]}
    assert [visitor.post("events", json=batch).status_code for _ in range(2)] == [204, 204]
    assert len(visitor.get("profile/export").json()["views"]) == 1


def test_a_served_article_is_explained_in_any_style(visitor):
    read(visitor, CYCLING)
    page = feed(visitor, section="cycling")
    served = {"rank_id": page["rank_id"], "article_id": ids(page)[0]}
    whys = {style: visitor.get("why", params=served | {"style": style}).json() for style in get_args(Style)}
    assert all(why["score"] == pytest.approx(page["items"][0]["score"], abs=1e-3) for why in whys.values())
    assert whys["shapley_diagram"]["explanation"]["diagram"].startswith("<svg")
    assert whys["shapley_words"]["explanation"]["basis"] == "description"
    assert whys["category"]["explanation"]["basis"] == "justification"


def test_a_counterfactual_holds_in_a_preview_that_stores_nothing(visitor):
    anyones = ids(feed(visitor))
    read(visitor, CYCLING)
    before = profile(visitor)
    *_, article = (name for name in ids(feed(visitor)) if name.startswith("cycling") and name not in anyones)
    found = visitor.post("counterfactual", json={"article_id": article}).json()
    assert found["found"]
    without = {
        "forget_click_ids": [click["article_id"] for click in found["clicks"]],
        "drop": found["topics"],
    }
    assert article not in ids(visitor.post("what-if", json={"edit": without}).json())
    assert profile(visitor) | {"everyone": None} == before | {"everyone": None}


def test_the_profile_shows_history_and_the_visitors_mix_beside_everyones(visitor):
    read(visitor, CYCLING)
    edit(visitor, forget_click_ids=CYCLING[:1], diversity=0.25)
    own = profile(visitor)
    assert [article["article_id"] for article in own["history"]] == CYCLING[1:]
    assert (own["mix"], own["diversity"]) == ([{"topic": "sport", "weight": 1}], 0.25)
    assert {"sport", "business"} <= {share["topic"] for share in own["everyone"]}


def test_an_edit_and_its_undoing_show_in_the_very_next_feed(visitor):
    edit(visitor, mute=["football"], hide_sources=["wire"], hide_article_ids=["cycling-0"])
    assert set(ids(feed(visitor, section="sport"))) == {"cycling-2", "cycling-4", "cycling-6"}
    edit(visitor, reset=["football"], unhide_sources=["wire"], unhide_article_ids=["cycling-0"])
    assert {"football-0", "cycling-0", "cycling-1"} <= set(ids(feed(visitor, section="sport", page_size=50)))


def test_a_reset_may_keep_the_choices(visitor):
    read(visitor, CYCLING)
    edit(visitor, follow=["housing"])
    visitor.post("profile/reset", json={"keep_choices": True})
    exported = visitor.get("profile/export").json()
    assert (exported["clicks"], exported["follow"]) == ([], ["housing"])


def test_erasing_deletes_the_reader_and_gives_a_new_cookie(visitor, server):
    read(visitor, CYCLING)
    old = reader_of(visitor)
    assert server.client.get_user(old).click_ids == CYCLING
    visitor.post("profile/erase", json={})
    assert reader_of(visitor) != old
    assert server.client.get_user(old).click_ids == []


def test_the_servers_refusals_keep_their_message_under_an_http_status(visitor):
    bad = visitor.post("feed", json={"page_token": "nonsense"})
    assert (bad.status_code, bad.json()["message"].partition(":")[0]) == (400, "page_token")
    unknown = visitor.get("why", params={"rank_id": feed(visitor)["rank_id"], "article_id": "never-served"})
    assert unknown.status_code == 404


def test_the_manual_lists_every_endpoint_of_the_schema(visitor, url):
    manual, schema = visitor.get(f"{url}docs").text, visitor.get(f"{url}openapi.json").json()
    assert all(path in manual for path in schema["paths"])
    assert "user_id" not in str(schema)
    assert "://" not in manual
