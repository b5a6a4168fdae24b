import json
import shutil
import sqlite3
from contextlib import closing

from broadsheet.cli.backends import open_store
from broadsheet.client import click, impression
from broadsheet.encoder.embedded_store import EmbeddedStore
from broadsheet.encoder.store import Commit
from broadsheet.readers.names import reader_name
from broadsheet.settings import Settings
from tests.harness import NOW, at, broadsheet, eventually, ids, logged_pages

ACCOUNT, COOKIE, OLD_COOKIE = "account-of-ann", "cookie-of-ann", "older-cookie-of-ann"


def live_a_little(nodes, client):
    """Returns the events, one of them undated."""
    events = [
        click(OLD_COOKIE, "film-0", time=at(nodes.clock.now - 30)),
        click(COOKIE, "space-0", time=at(nodes.clock.now - 20)),
        impression(COOKIE, ["food-0", "food-1"], time=at(nodes.clock.now - 20)),
        click(ACCOUNT, "music-0"),
        click("bob", "music-1"),
    ]
    client.record_events(events)
    client.update_interests(COOKIE, follow="space", mute=["food", "film"])
    client.update_interests(ACCOUNT, follow="film")
    for user in (ACCOUNT, COOKIE, OLD_COOKIE, "bob"):
        client.rank(user)
    nodes.clock.now += 1
    client.merge_users(OLD_COOKIE, COOKIE)
    client.merge_users(COOKIE, ACCOUNT)
    nodes.clock.now += 1
    return events


def test_a_merge_moves_history_and_choices_to_the_account_and_leaves_the_cookie_blind(nodes, timely_backend):
    client = nodes.start(**timely_backend).stocked(nodes.clock.now - 10)
    live_a_little(nodes, client)
    client.merge_users(COOKIE, ACCOUNT)
    export = client.export_user(ACCOUNT)
    assert [each.article_id for each in export.clicks] == ["film-0", "space-0", "music-0"]
    assert [each.article_id for each in export.views] == ["food-0", "food-1"]
    assert (export.follow, export.mute, export.merged_ids) == (
        ["film", "space"],
        ["food"],
        [COOKIE, OLD_COOKIE],
    )
    assert client.get_user(COOKIE).ByteSize() == 0


def test_a_click_from_before_log_in_that_arrives_after_it_reaches_the_account(nodes, client):
    events = live_a_little(nodes, client)
    client.record_events(
        [click(OLD_COOKIE, "health-0", time=at(NOW - 40)), click(COOKIE, "health-1"), *events]
    )
    eventually(lambda: client.get_user(ACCOUNT).click_ids == ["health-0", "film-0", "space-0", "music-0"])
    assert client.get_user(COOKIE).click_ids == ["health-1"]


def test_ids_merged_into_each_other_do_not_pass_an_event_round_for_ever(nodes, client):
    client.merge_users("a", "b")
    client.merge_users("b", "a")
    client.record_events([click("a", "film-0", time=at(NOW - 5))])
    client.merge_users("c", "d")  # returns once the stream is drained
    client.erase_user("a")
    assert client.export_user("b").ByteSize() == 0


def test_a_request_without_consent_gets_a_strangers_page_and_leaves_no_trace(nodes, monkeypatch):
    node = nodes.start()
    client = node.stocked()
    client.record_events([click("ann", "space-0")])
    client.update_interests("ann", mute="film")
    stranger, looked_up, readers = client.rank(explain=True), [], EmbeddedStore.readers
    monkeypatch.setattr(
        EmbeddedStore, "readers", lambda self, names: looked_up.append(names) or readers(self, names)
    )
    page = client.rank("ann", no_consent=True, explain=True)
    assert client.rank("ann", no_consent=True, page_token=page.next_page_token).items
    assert (page.items, looked_up) == (stranger.items, [])
    node.stop()
    assert [page.rank_id for page in logged_pages(nodes)] == [stranger.rank_id]


def test_a_reset_starts_afresh_and_may_keep_the_choices(nodes, client):
    events = live_a_little(nodes, client)
    client.reset_user(ACCOUNT, keep_choices=True)
    client.record_events(events)
    user = client.get_user(ACCOUNT)
    assert (user.click_ids, user.mute) == ([], ["food"])
    client.reset_user(ACCOUNT)
    assert ids(client.rank(ACCOUNT)) == ids(client.rank())


def test_an_erased_reader_is_in_no_file_of_the_state_even_after_the_events_are_sent_again(nodes):
    client = nodes.start_apart()["ranking"].stocked()
    events = live_a_little(nodes, client)

    def traces(text):
        return [path.name for path in nodes.settings["state"].iterdir() if text.encode() in path.read_bytes()]

    eventually(lambda: any(name.startswith("served") for name in traces(OLD_COOKIE)))
    client.rank(ACCOUNT)  # this page is still to be written
    client.erase_user(ACCOUNT)
    client.record_events(events)
    client.rank("last-reader")
    eventually(lambda: traces("last-reader"))
    eventually(lambda: not traces("of-ann"))
    assert not [name for name in traces("space-0") if name.startswith(("users", "events"))]
    assert client.get_user("bob").click_ids == ["music-1"]


def test_no_replay_rebuild_or_export_brings_an_erased_reader_back(nodes, timely_backend, tmp_path):
    node = nodes.start(**timely_backend)
    events = live_a_little(nodes, client := node.stocked(nodes.clock.now - 10))
    client.erase_user(ACCOUNT)
    client.record_events(events)
    node.stop()
    settings = Settings(**nodes.settings | timely_backend)

    async def stored_then_lost():
        store = await open_store(settings)
        names = [name async for batch in store.names() for name in batch]
        for partition in range(settings.event_partitions if timely_backend else 1):
            await store.commit(partition, (await store.claim(partition)).token, Commit(0, {names[0]: b""}))
        await store.close()
        return names

    assert nodes.portal.call(stored_then_lost) == [reader_name("bob")]
    client = nodes.start(**timely_backend).client
    eventually(lambda: client.get_user("bob").click_ids == ["music-1"])
    assert [client.export_user(user).ByteSize() for user in (ACCOUNT, COOKIE, OLD_COOKIE)] == [0, 0, 0]

    (config := tmp_path / "settings.toml").write_text(
        "".join(f"{name} = {json.dumps(value)}\n" for name, value in timely_backend.items())
    )
    broadsheet("export", "--out", tmp_path / "export", "--state", settings.state, "--config", config)
    for name in ("events.jsonl", "pages.jsonl"):
        lines = (tmp_path / "export" / name).read_text().splitlines()
        assert {json.loads(line)["user_id"] for line in lines} == {"bob"}


def test_restoring_user_state_from_before_an_erasure_does_not_undo_it(nodes, tmp_path):
    node, users = nodes.start(), nodes.settings["state"] / "users.db"
    live_a_little(nodes, node.stocked())
    node.stop()
    shutil.copy(users, tmp_path / "backup.db")
    node = nodes.start()
    node.client.erase_user(ACCOUNT)
    node.stop()
    shutil.copy(tmp_path / "backup.db", users)
    assert nodes.start().client.export_user(ACCOUNT).ByteSize() == 0
    with closing(sqlite3.connect(users)) as database:
        eventually(lambda: database.execute("SELECT name FROM readers").fetchall() == [(reader_name("bob"),)])


def test_erasing_a_cookie_takes_its_id_out_of_the_account(nodes, client):
    live_a_little(nodes, client)
    client.erase_user(OLD_COOKIE)
    assert client.export_user(ACCOUNT).merged_ids == [COOKIE]


def test_a_readers_data_can_be_had_and_erased_from_the_command_line(nodes, tmp_path):
    node = nodes.start()
    live_a_little(nodes, node.stocked())
    node.client.record_events([click(COOKIE, "the-next-persons")])
    export = json.loads(broadsheet("reader", "export", ACCOUNT, "--address", node.address).stdout)
    assert export["clicks"][0] == {"article_id": "film-0", "time": "2027-01-15T07:59:30Z"}
    done = broadsheet(
        "export", "--out", tmp_path / "ann", "--user", ACCOUNT, "--state", nodes.settings["state"]
    )
    assert "4 events and 3 pages" in done.stdout
    broadsheet("reader", "erase", ACCOUNT, "--address", node.address)
    assert node.client.export_user(ACCOUNT).ByteSize() == 0
