"""User state in a cluster: one Valkey or Redis primary."""

import uuid
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from valkey.asyncio import BlockingConnectionPool, Valkey
from valkey.exceptions import ValkeyError

from broadsheet.encoder.store import Claim, Commit, FencedError
from broadsheet.errors import BroadsheetError, UnavailableError, check_format
from broadsheet.settings import Settings

FORMAT_VERSION = 1

_TIMEOUT_SECONDS = 2.0
_CONNECTIONS = 32

# KEYS: the partition, its ledger, then each reader. ARGV: the token, the next token, the offset, each
# reader's state, then the ledger's names and values, where empty deletes. The first write is one that a
# full server refuses, since a script that has begun to write is never stopped or undone.
_COMMIT = """
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'token', ARGV[2], 'offset', ARGV[3])
for i = 3, #KEYS do
    if ARGV[i + 1] == '' then redis.call('DEL', KEYS[i]) else redis.call('SET', KEYS[i], ARGV[i + 1]) end
end
for i = #KEYS + 2, #ARGV, 2 do
    if ARGV[i + 1] == '' then redis.call('HDEL', KEYS[2], ARGV[i])
    else redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1]) end
end
return 1
"""
_SWAP = """
for i = 1, #KEYS do
    if (redis.call('GET', KEYS[i]) or '') == ARGV[2 * i - 1] then
        if ARGV[2 * i] == '' then redis.call('DEL', KEYS[i]) else redis.call('SET', KEYS[i], ARGV[2 * i]) end
    end
end
"""


@contextmanager
def _reaching_valkey() -> Iterator[None]:
    try:
        yield
    except (ValkeyError, OSError) as error:
        raise UnavailableError(f"Valkey cannot be used: {error}") from error


class ValkeyStore:
    def __init__(self, settings: Settings) -> None:
        url = settings.valkey.get_secret_value()
        options: dict[str, Any] = {"password": settings.valkey_password.get_secret_value() or None}
        if url.startswith(("valkeys:", "rediss:")):
            options["ssl_check_hostname"] = True
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                max_connections=_CONNECTIONS,
                timeout=_TIMEOUT_SECONDS,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                **options,
            )
            pool.make_connection()  # connects to nothing yet, but checks the URL's options
        except (ValueError, TypeError, ValkeyError):  # their messages may quote the password
            raise BroadsheetError(
                "setting valkey: expected valkey://HOST:PORT, or valkeys:// for TLS and its options"
            ) from None
        self._client: Any = Valkey.from_pool(pool)
        self._commit = self._client.register_script(_COMMIT)
        self._swap = self._client.register_script(_SWAP)
        self._namespace = settings.namespace

    async def check(self) -> None:
        """Refuses a server that would lose readers silently, or that holds a newer format."""
        with _reaching_valkey():
            memory = await self._client.info("memory")
            await self._client.set(f"{self._namespace}:format", FORMAT_VERSION, nx=True)
            version = int(await self._client.get(f"{self._namespace}:format"))
        if memory.get("maxmemory") and (policy := memory["maxmemory_policy"]).startswith("allkeys"):
            raise BroadsheetError(
                f"Valkey would evict readers: set its maxmemory-policy to noeviction, not {policy}"
            )
        check_format("the user state in Valkey", version, FORMAT_VERSION)

    async def readers(self, names: Sequence[str]) -> list[bytes | None]:
        with _reaching_valkey():
            states: list[bytes | None] = await self._client.mget([self._reader_key(name) for name in names])
        return states

    async def names(self) -> AsyncIterator[list[str]]:
        cursor = None
        while cursor != 0:
            with _reaching_valkey():
                cursor, keys = await self._client.scan(cursor or 0, self._reader_key("*"), count=500)
            yield [key.decode().rpartition(":")[2] for key in keys]

    async def swap(self, readers: Mapping[str, tuple[bytes, bytes]]) -> None:
        with _reaching_valkey():
            await self._swap(
                list(map(self._reader_key, readers)), [state for pair in readers.values() for state in pair]
            )

    async def scrub(self) -> None:
        """Valkey rewrites its own files, as its settings say."""

    async def claim(self, partition: int) -> Claim:
        token, (partition_key, ledger_key) = uuid.uuid4().hex, self._partition_keys(partition)
        with _reaching_valkey():
            together = self._client.pipeline(transaction=True)
            together.hset(partition_key, "token", token).hget(partition_key, "offset").hgetall(ledger_key)
            _, offset, ledger = await together.execute()
        return Claim(token, int(offset or 0), ledger)

    async def commit(self, partition: int, token: str, commit: Commit) -> str:
        next_token = uuid.uuid4().hex
        keys = [*self._partition_keys(partition), *map(self._reader_key, commit.readers)]
        values = [*commit.readers.values(), *(part for entry in commit.ledger.items() for part in entry)]
        with _reaching_valkey():
            if not await self._commit(
                keys, [token, next_token, commit.offset, *(value or b"" for value in values)]
            ):
                raise FencedError
        return next_token

    async def close(self) -> None:
        await self._client.aclose()

    def _reader_key(self, name: str) -> str:
        return f"{self._namespace}:reader:{name}"

    def _partition_keys(self, partition: int) -> tuple[str, str]:
        return f"{self._namespace}:partition:{partition}", f"{self._namespace}:ledger:{partition}"
