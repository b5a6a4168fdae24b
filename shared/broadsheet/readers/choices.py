"""The choices stream: follows, mutes, merges and erasures, a record each, so that edits never collide."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from broadsheet.arrays import NO_KEYS, Ints
from broadsheet.readers.erasures import Erasures
from broadsheet.readers.names import reader_name
from broadsheet.streams.interface import Entry, Record
from broadsheet.v1.storage_pb2 import Choice, ErasureMark


def merge_entry(account_id: str, merged_id: str, *, linked: bool) -> Entry:
    key = f"merge/{reader_name(account_id)}/{reader_name(merged_id)}"
    return key.encode(), merged_id.encode() if linked else None


class Choices:
    def __init__(self) -> None:
        self.erasures = Erasures()
        self._by_reader: dict[str, dict[int, Choice]] = {}
        self._merged: dict[str, dict[str, str]] = {}
        self._format_1_keys: set[bytes] = set()

    def of(self, user_id: str) -> Mapping[int, Choice]:
        """By topic key."""
        return self._by_reader.get(reader_name(user_id), {})

    def keys(self, user_id: str) -> tuple[Ints, Ints]:
        """The keys of the followed topics and of the muted ones, ascending."""
        if not (choices := self.of(user_id)):
            return NO_KEYS, NO_KEYS
        keys = np.array(sorted(choices), np.int64)
        muted = np.array([choices[key].muted for key in keys.tolist()])
        return keys[~muted], keys[muted]

    def merged_into(self, user_id: str) -> list[str]:
        return list(self._merged.get(reader_name(user_id), {}).values())

    def family(self, user_id: str) -> list[str]:
        """The id, then those merged into it, then those merged into them."""
        ids, known = [user_id], {user_id}
        for each in ids:
            ids += (new := [merged for merged in self.merged_into(each) if merged not in known])
            known.update(new)
        return ids

    def entries(self, user_id: str, edits: Mapping[int, Choice | None]) -> list[Entry]:
        """The records that make these edits, by topic key. They move a choice out of format 1."""
        entries: list[Entry] = []
        for topic, choice in edits.items():
            if (former := f"{topic}/{user_id}".encode()) in self._format_1_keys:
                entries.append((former, None))
            value = None if choice is None else choice.SerializeToString()
            entries.append((f"choice/{reader_name(user_id)}/{topic}".encode(), value))
        return entries

    def clearing(self, user_id: str) -> list[Entry]:
        return self.entries(user_id, dict.fromkeys(self.of(user_id)))

    def apply(self, records: Sequence[Record]) -> None:
        """Passes over kinds of record that a later release may add."""
        for record in records:
            kind, _, rest = record.key.decode().partition("/")
            name, _, part = rest.partition("/")
            value = record.value
            if kind == "choice":
                _put(self._by_reader, name, int(part), None if value is None else Choice.FromString(value))
            elif kind == "merge":
                _put(self._merged, name, part, None if value is None else value.decode())
            elif kind == "key":
                self.erasures.add_key(name)
            elif kind == "erased" and value:
                self.erasures.add_mark(name, ErasureMark.FromString(value))
            elif kind.lstrip("-").isdigit():
                (self._format_1_keys.discard if value is None else self._format_1_keys.add)(record.key)
                choice = None if value is None else Choice.FromString(value)
                _put(self._by_reader, reader_name(rest), int(kind), choice)


def _put(table: dict[str, dict[Any, Any]], name: str, key: object, value: object) -> None:
    values = table.setdefault(name, {})
    if value is None:
        values.pop(key, None)
    else:
        values[key] = value
    if not values:
        del table[name]
