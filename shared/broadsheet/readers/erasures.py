"""The marks of erased readers. They outlive the events, and whatever reads a reader's data applies them."""

import secrets
from hashlib import blake2b

import numpy as np

from broadsheet.arrays import Ints, keys_of
from broadsheet.readers.names import reader_name
from broadsheet.readers.reader import EVENTS_KEPT, Reader
from broadsheet.streams.interface import Entry
from broadsheet.v1.storage_pb2 import ErasureMark


class Erasures:
    """A mark stands under a keyed hash, which cannot be matched with the hashes of any other system."""

    def __init__(self) -> None:
        self.version = 0
        self._keys: list[bytes] = []  # more than one only if two replicas made the first mark at once
        self._marks: dict[str, ErasureMark] = {}

    def __bool__(self) -> bool:
        return bool(self._marks)

    def add_key(self, key: str) -> None:
        self._keys.append(bytes.fromhex(key))

    def add_mark(self, hashed: str, mark: ErasureMark) -> None:
        self._marks[hashed] = mark
        self.version += 1

    def of(self, name: str) -> ErasureMark | None:
        latest = None
        for key in self._keys:
            mark = self._marks.get(_hashed(name, key))
            if mark is not None and (latest is None or mark.time > latest.time):
                latest = mark
        return latest

    def of_user(self, user_id: str) -> ErasureMark | None:
        return self.of(reader_name(user_id)) if self._marks else None

    def covers(self, user_id: str, time: float, event_id: str = "") -> bool:
        """Whether something of this reader, with this time or event id, is from before their erasure."""
        if (mark := self.of_user(user_id)) is None:
            return False
        return time < mark.time or (bool(event_id) and _digests(keys_of([event_id]))[0] in _remembered(mark))

    def reader(self, name: str, stored: bytes | None) -> Reader:
        """The reader without anything from before their erasure, as a restored store might hold."""
        reader = Reader.from_bytes(stored)
        if stored and (mark := self.of(name)) is not None:
            reader.forget_before(mark.time)
        return reader

    def entries(self, erased: dict[str, tuple[float, Ints]]) -> list[Entry]:
        """Marks for these readers, by name, each with its time and the keys of their remembered events."""
        key = self._keys[0] if self._keys else secrets.token_bytes(32)
        entries: list[Entry] = [] if self._keys or not erased else [(f"key/{key.hex()}".encode(), b"1")]
        for name, (time, keys) in erased.items():
            earlier = self.of(name) or ErasureMark()
            digests = np.concatenate((_remembered(earlier), _digests(keys)))[-EVENTS_KEPT:]
            mark = ErasureMark(time=max(time, earlier.time), event_digests=digests.tobytes())
            entries.append((f"erased/{_hashed(name, key)}".encode(), mark.SerializeToString()))
        return entries


def _hashed(name: str, key: bytes) -> str:
    return blake2b(name.encode(), digest_size=16, key=key).hexdigest()


def _digests(event_keys: Ints) -> np.ndarray:
    return event_keys.astype(np.int32)


def _remembered(mark: ErasureMark) -> np.ndarray:
    return np.frombuffer(mark.event_digests, np.int32)
