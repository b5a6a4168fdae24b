import pytest

from broadsheet.client import Article, Rule, click
from tests.harness import NOW, at, broadsheet, eventually, ids, whole_feed


def rule(client, **fields):
    return client.set_rule(Rule(**fields), editor="eve").rule


def test_pins_hold_their_places_across_pages_and_say_who_put_them_there(client):
    for name, place in (("food-7", 1), ("film-7", 3), ("space-7", 3), ("music-0", 12)):
        rule(client, article_id=name, pin=place)
    for order in ("feed", "trending"):
        feed = whole_feed(client, "ann", order=order)
        assert [feed.index(name) + 1 for name in ("food-7", "space-7", "film-7", "music-0")] == [1, 3, 4, 12]
    first = client.rank("ann", explain=True).items[0]
    assert (first.placements, first.explanation.text) == (["pinned"], "An editor pinned it here.")
    assert first.score == pytest.approx(
        first.explanation.base_value + sum(c.value for c in first.explanation.contributions), abs=1e-3
    )
    assert ids(client.rank(candidate_ids=["music-0", "food-0", "food-7"])) == ["food-7", "food-0", "music-0"]
    assert "food-7" not in ids(client.rank(order="latest"))


def test_a_pin_yields_to_everything_that_makes_an_article_ineligible(client):
    rule(client, article_id="food-7", pin=1)
    client.update_interests("muter", mute="food")
    client.record_events([click("read-it", "food-7")])
    pages = [
        client.rank("muter"),
        client.rank("read-it"),
        client.rank(sections="sport"),
        client.rank(exclude_ids="food-7"),
    ]
    client.withdraw_articles("food-7")
    for page in [*pages, client.rank()]:
        assert ("food-7" in ids(page), len(page.items)) == (False, 10)


def test_a_pinned_version_takes_its_storys_place(client):
    client.upsert_articles(
        [
            Article(id="old", title="Storm nears", story_id="s", publish_time=at(NOW - 9e6)),
            Article(id="new", title="Storm hits", story_id="s"),
        ]
    )
    rule(client, article_id="old", pin=15)
    assert {"old", "new"} & set(whole_feed(client, "ann")) == {"old"}


@pytest.mark.parametrize("target", [{"article_id": "old"}, {"topic": "ARCHIVE"}, {"source": "vault"}])
def test_a_boost_raises_articles_that_retrieval_would_miss_and_leaves_the_score_alone(client, target):
    client.upsert_articles(
        Article(id=f"filler-{n}", title=f"Bulletin {n}", publish_time=at(NOW - 9e5)) for n in range(300)
    )
    client.upsert_articles(
        [Article(id="old", title="Drains", category="archive", source="Vault", publish_time=at(NOW - 1e6))]
    )
    before = client.rank("ann", sources="vault").items[0].score
    rule(client, **target, boost=1_000)
    [item] = [
        item for item in client.rank("ann", explain=True, page_size=60).items if item.article_id == "old"
    ]
    assert (item.score, item.placements[0]) == (pytest.approx(before, abs=1e-5), "boosted")
    assert "An editor boosted it." in item.explanation.text


def test_a_block_holds_on_every_replica_after_a_restart_and_in_reasons_until_it_expires(nodes, backend):
    servers = nodes.start_apart(**backend)
    client = servers["ranking"].stocked()
    client.record_events([click("ann", "space-0")])
    rule(client, topic="space", block=True, expire_time=at(NOW + 60))
    for node in servers.values():
        node.stop()
    client = nodes.start(**backend).client
    page = client.rank("ann", page_size=200, explain=True)
    assert not [name for name in ids(page) if name.startswith("space")]
    assert "space-0" not in {part.key for item in page.items for part in item.explanation.contributions}
    nodes.clock.now += 60
    eventually(lambda: ids(client.rank("ann"))[0].startswith("space"))
    assert not client.list_rules().changes


def test_the_audit_trail_has_every_change_once_and_pins_expire_by_default(nodes, client):
    pin = rule(client, article_id="food-7", pin=1)
    assert (pin.id, pin.expire_time.seconds) == ("pin/article/food-7", NOW + 86_400)
    assert rule(client, article_id="food-7", pin=1) == pin
    block = rule(client, source=" Wire", block=True)
    assert client.remove_rule(pin.id, editor="max", note="old news").removed
    assert not client.remove_rule(pin.id, editor="max").removed
    first = client.list_rule_changes(page_size=2)
    rest = client.list_rule_changes(page_token=first.next_page_token)
    assert [(c.rule.id, c.removed, c.editor, c.note) for c in (*first.changes, *rest.changes)] == [
        (pin.id, True, "max", "old news"),
        ("block/source/wire", False, "eve", ""),
        (pin.id, False, "eve", ""),
    ]
    nodes.clock.now += 1e8
    assert ([change.rule for change in client.list_rules().changes], rest.next_page_token) == ([block], "")
    assert client.remove_rule("block/source/Wire", editor="max").removed


def test_an_editor_works_from_the_command_line(nodes):
    node = nodes.start()
    client, address = node.stocked(), ("--address", node.address)
    broadsheet(
        "rules",
        "pin",
        "food-7",
        "--place",
        2,
        "--until",
        "2099-01-01T12:00+01:00",
        "--editor",
        "eve",
        *address,
    )
    broadsheet("rules", "block", "--topic", "sport", "--note", "legal\nforged line", *address)
    assert ids(client.rank())[1] == "food-7"
    assert (
        "eve set pin/article/food-7 at place 2 until 2099-01-01 11:00:00Z"
        in broadsheet("rules", "list", *address).stdout
    )
    broadsheet("rules", "remove", "pin/article/food-7", *address)
    assert len(broadsheet("rules", "audit", *address).stdout.splitlines()) == 3
    for arguments, problem in (
        (("boost",), "name one of"),
        (("remove", "pin/article/food-7"), "no rule"),
        (("pin", "x", "--until", "2099-01-01T12:00"), "lacks its time zone"),
        (("boost", "x", "--factor", 0), "rule.boost: must be from"),
    ):
        assert problem in broadsheet("rules", *arguments, *address, check=False).stderr
