import pytest

from broadsheet.cli.backends import open_store
from broadsheet.encoder.store import Commit, FencedError
from broadsheet.settings import Settings

pytestmark = pytest.mark.anyio


@pytest.fixture
async def store(backend, tmp_path):
    opened = await open_store(Settings(bundle=tmp_path, state=tmp_path, **backend))
    yield opened
    await opened.close()


async def test_a_claim_finds_what_was_committed_to_its_partition(store):
    claim = await store.claim(0)
    assert (claim.offset, claim.ledger) == (0, {})
    token = await store.commit(
        0, claim.token, Commit(5, {"ann": b"1", "bøb": b"2"}, {b"a": b"1", b"b": b"2"})
    )
    await store.commit(0, token, Commit(9, {"ann": b"3"}, {b"a": None}))
    claim, other = await store.claim(0), await store.claim(1)
    assert (claim.offset, claim.ledger, other.offset, other.ledger) == (9, {b"b": b"2"}, 0, {})
    assert await store.readers(["ann", "bøb", "cat"]) == [b"3", b"2", None]


async def test_an_empty_reader_is_deleted_and_a_swap_spares_one_that_has_changed(store):
    readers = {f"reader-{number}": b"1" for number in range(1_200)}
    token = await store.commit(0, (await store.claim(0)).token, Commit(5, readers))
    await store.commit(0, token, Commit(6, {"reader-0": b""}))
    await store.swap(
        {"reader-1": (b"1", b""), "reader-2": (b"1", b"2"), "reader-3": (b"", b"3"), "new": (b"", b"4")}
    )
    readers["new"] = b"4"
    assert await store.readers([f"reader-{number}" for number in range(4)]) == [None, None, b"2", b"1"]
    assert {name async for names in store.names() for name in names} == readers.keys() - {
        "reader-0",
        "reader-1",
    }


async def test_a_former_owner_can_store_nothing(store):
    former = await store.claim(0)
    await store.claim(0)
    with pytest.raises(FencedError):
        await store.commit(0, former.token, Commit(5, {"ann": b"1"}, {b"a": b"1"}))
    claim = await store.claim(0)
    assert (claim.offset, claim.ledger, await store.readers(["ann"])) == (0, {}, [None])


async def test_a_token_is_good_for_one_commit(store):
    claim = await store.claim(0)
    await store.commit(0, claim.token, Commit(5))
    with pytest.raises(FencedError):
        await store.commit(0, claim.token, Commit(6))
