import pytest

from broadsheet.cli.backends import open_streams
from broadsheet.settings import Settings
from broadsheet.streams.embedded import EmbeddedStreams
from broadsheet.streams.interface import CATALOG, EVENTS
from tests.harness import Clock, read_all

pytestmark = pytest.mark.anyio


@pytest.fixture
async def streams(backend, tmp_path):
    opened = await open_streams(Settings(bundle=tmp_path, state=tmp_path, **backend), Clock())
    yield opened
    await opened.close()


async def test_each_keys_records_come_back_in_order_from_that_keys_partition(streams):
    stream = await streams.open(EVENTS)
    entries = [(b"user-%d" % (number % 7), b"%d" % number) for number in range(1_200)]
    positions = await stream.append(entries)
    records = await read_all(stream)
    assert sorted(((r.key, r.value) for r in records), key=lambda entry: entry[0]) == sorted(
        entries, key=lambda e: e[0]
    )
    assert all(record.partition == stream.partition_of(record.key) for record in records)
    assert positions == {record.partition: record.offset + 1 for record in records}


async def test_a_cursor_can_go_back_to_an_offset(streams):
    stream = await streams.open(CATALOG)
    await stream.append([(b"%d" % number, b"value") for number in range(5)])
    cursor = await stream.cursor()
    while cursor.positions.get(0, 0) < 5:
        await cursor.poll()
    cursor.seek(0, 3)
    assert [record.key for record in await read_all(stream, cursor)] == [b"3", b"4"]


async def test_a_compacted_stream_ends_with_each_keys_latest_value_or_its_deletion(streams):
    stream = await streams.open(CATALOG)
    await stream.append([(b"a", b"1"), (b"b", b"1")])
    await stream.append([(b"a", b"2"), (b"b", None), (b"c", b"")])
    assert {record.key: record.value for record in await read_all(stream)} == {
        b"a": b"2",
        b"b": None,
        b"c": b"",
    }


async def test_an_empty_stream_ends_at_zero_and_a_poll_returns(streams):
    stream = await streams.open(CATALOG)
    cursor = await stream.cursor()
    assert (await stream.end(), await cursor.poll()) == ({0: 0}, [])
    await cursor.close()


async def test_the_embedded_streams_stay_bounded_and_never_reuse_an_offset(tmp_path):
    clock = Clock()
    streams = EmbeddedStreams(tmp_path, 3_600, clock)
    events, catalog = await streams.open(EVENTS), await streams.open(CATALOG)
    await events.append([(b"old", b"")])
    await catalog.append([(b"kept", b"1"), (b"kept", b"2"), (b"deleted", None)])
    clock.now += 2 * 86_400
    await streams.trim()
    await events.append([(b"new", b"")])
    await streams.trim()
    assert [(record.offset, record.key) for record in await read_all(events)] == [(1, b"new")]
    assert [(record.key, record.value) for record in await read_all(catalog)] == [(b"kept", b"2")]
    await streams.close()
