"""What the encoder needs of user state, whatever stores it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Protocol


def reader_name(user_id: str) -> str:
    """What a reader is stored under. It is a hash, so that the mark of an erasure does not keep the id."""
    return blake2b(user_id.encode(), digest_size=16).hexdigest()


class FencedError(Exception):
    """The partition is not as its owner left it: another has claimed it, or the store has lost writes."""


@dataclass(frozen=True)
class Claim:
    """A partition as it was found. `token` entitles to the next commit."""

    token: str
    offset: int
    ledger: Mapping[bytes, bytes]


@dataclass
class Commit:
    """The effects of the events before `offset`. A ledger value of None deletes."""

    offset: int
    readers: dict[str, bytes] = field(default_factory=dict)
    ledger: dict[bytes, bytes | None] = field(default_factory=dict)


class UserStore(Protocol):
    """Readers, and for each event partition its offset and ledger. Any call may raise `UnavailableError`."""

    async def readers(self, names: Sequence[str]) -> list[bytes | None]: ...

    async def claim(self, partition: int) -> Claim:
        """Takes a partition over, which voids every earlier token."""

    async def commit(self, partition: int, token: str, commit: Commit) -> str:
        """Stores all of it and returns the next token, or stores none and raises `FencedError`."""

    async def close(self) -> None: ...
