"""What the encoder needs of user state, whatever stores it."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol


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
    """The effects of the events before `offset`. An empty reader, or a ledger value of None, deletes."""

    offset: int
    readers: dict[str, bytes] = field(default_factory=dict)
    ledger: dict[bytes, bytes | None] = field(default_factory=dict)


class UserStore(Protocol):
    """Readers, and for each event partition its offset and ledger. Any call may raise `UnavailableError`."""

    async def readers(self, names: Sequence[str]) -> list[bytes | None]: ...

    def names(self) -> AsyncIterator[list[str]]:
        """Every reader's name, some hundreds at a time."""

    async def swap(self, readers: Mapping[str, tuple[bytes, bytes]]) -> None:
        """Gives each reader its second state, if it still has the first. Empty stands for absent."""

    async def scrub(self) -> None:
        """Overwrites what was deleted, where the store allows that."""

    async def claim(self, partition: int) -> Claim:
        """Takes a partition over, which voids every earlier token."""

    async def commit(self, partition: int, token: str, commit: Commit) -> str:
        """Stores all of it and returns the next token, or stores none and raises `FencedError`."""

    async def close(self) -> None: ...
