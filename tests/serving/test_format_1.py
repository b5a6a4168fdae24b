import sqlite3
from contextlib import closing

from broadsheet.catalog.topics import topic_key
from broadsheet.client import Article, click
from broadsheet.v1.storage_pb2 import ArticleVectors, Choice
from tests.harness import broadsheet, eventually, ids


def as_format_1(state):
    """Takes out of a state folder all that format 2 added, and adds a mute as format 1 wrote it."""
    for path in state.glob("*.db"):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA user_version = 1")
            if path.stem in ("events", "served", "dead-letters"):
                db.execute("DROP INDEX by_key")
            elif path.stem == "choices":
                mute = (
                    f"{topic_key('film')}/ann/1".encode(),
                    Choice(topic="film", muted=True).SerializeToString(),
                )
                db.execute("INSERT INTO records (time, key, value) VALUES (0, ?, ?)", mute)
            elif path.stem == "catalog":
                for key, value in db.execute("SELECT key, value FROM records").fetchall():
                    if key.startswith(b"vectors/"):
                        stored = ArticleVectors.FromString(value)
                        value = ArticleVectors(
                            content_key=stored.content_key, vectors=stored.vectors
                        ).SerializeToString()
                    db.execute(
                        "UPDATE records SET value = ? WHERE key = ?",
                        (b"1" if key == b"format" else value, key),
                    )


def test_a_state_folder_of_format_1_opens_whole_and_gains_the_embeddings(nodes, tmp_path):
    node = nodes.start()
    node.stocked().upsert_articles(Article(id=name, title="Otters return") for name in ("a", "b"))
    node.client.record_events([click("ann/1", "space-0")])
    before = node.client.rank("ann/1", candidate_ids="space-1").items
    node.client.record_events([click("gone", "film-0")])
    nodes.clock.now += 1
    node.client.reset_user("gone")  # stored as format 1 stored an erasure
    nodes.clock.now -= 1
    node.stop()
    as_format_1(nodes.settings["state"])

    node = nodes.start()
    assert node.client.rank("ann/1", candidate_ids=["space-1", "film-1"]).items == before
    eventually(lambda: len(ids(node.client.rank(candidate_ids=["a", "b"]))) == 1)
    export = broadsheet(
        "export", "--user", "gone", "--state", nodes.settings["state"], "--out", tmp_path / "gone"
    )
    assert "0 events" in export.stdout
    node.client.update_interests("ann/1", follow="film")
    node.stop()
    client = nodes.start().client
    assert (client.get_user("ann/1").follow, client.get_user("ann/1").mute) == (["film"], [])
    client.erase_user("ann/1")
    assert client.get_user("ann/1").ByteSize() == 0
