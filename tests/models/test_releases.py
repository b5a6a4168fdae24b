import shutil

import pytest

from broadsheet.bundle.long_term import readers_file
from broadsheet.client import Article, click
from broadsheet.errors import BroadsheetError
from tests.harness import NOW, articles, ids


def test_one_bundle_retrieves_while_another_ranks_in_one_process_or_four(nodes, trained, starter, tmp_path):
    ensus = trained("ensus")[0]
    stock = [*articles(NOW - 9e6), *(Article(id=f"new-{n}", title=f"Bulletin {n}") for n in range(150))]

    def feed(node):
        node.client.upsert_articles(stock)
        node.client.record_events([click("ann", "space-0"), click("ann", "space-1")])
        return node.client.rank("ann", explain=True)

    release = {"bundle": ensus, "retrieval_bundle": starter}
    together = feed(nodes.start(**release))
    assert together.items == feed(nodes.start_apart(**release, state=tmp_path / "apart")["ranking"]).items
    alone = nodes.start(bundle=ensus, state=tmp_path / "alone")
    assert all(name.startswith("new") for name in ids(feed(alone))), "ensus finds nothing by itself"
    best = together.items[0]
    assert best.article_id.startswith("space")
    assert alone.client.rank("ann", candidate_ids=best.article_id).items[0].score == pytest.approx(
        best.score, abs=1e-5
    )


def test_ensus_is_refused_as_the_retriever(nodes, trained):
    with pytest.raises(BroadsheetError, match="ensus is not a two-tower model"):
        nodes.start(retrieval_bundle=trained("ensus")[0])


def test_lsturs_long_term_vectors_move_into_user_state_where_erasure_and_reset_reach_them(
    nodes, trained, backend, tmp_path
):
    source, _, material = trained("lstur")
    folder, (kept, erased, reset, *_) = (
        shutil.copytree(source, tmp_path / "lstur"),
        material.describe.user_numbers,
    )
    assert not any(
        f'"{kept}"'.encode() in path.read_bytes()
        for path in folder.glob("*.json")
        if path.name != "tokenizer.json"
    )
    shutil.copy(readers_file(source), readers_file(folder))

    def has_habit(client, user):
        parts = client.rank(user, explain=True).items[0].explanation.contributions
        return any(part.kind == "habit" and part.value for part in parts)

    node = nodes.start(bundle=folder, **backend)
    client = node.stocked()
    assert [has_habit(client, user) for user in (kept, erased, reset, "stranger")] == [
        True,
        True,
        True,
        False,
    ]
    assert len(client.export_user(kept).long_term[0].values) == 300
    client.erase_user(erased)
    client.reset_user(reset)
    node.stop()
    readers_file(folder).unlink()
    client = nodes.start(bundle=folder, **backend).client
    assert [has_habit(client, user) for user in (kept, erased, reset)] == [True, False, False]
