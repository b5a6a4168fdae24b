"""The choices stream: choices, merges and erasures, a record each, so that edits never collide."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from broadsheet.readers.erasures import Erasures
from broadsheet.readers.names import reader_name
from broadsheet.readers.stance import Edits, Stance, stance_of
from broadsheet.streams.interface import Entry, Record
from broadsheet.v1.storage_pb2 import Choice, ErasureMark, Link, Veil

_NO_STANCE = Stance()


def link_entry(account_id: str, link: Link) -> Entry:
    return _link_key(reader_name(account_id), reader_name(link.merged_id)), link.SerializeToString()


def veil_entry(user_id: str, time: float | None) -> Entry:
    return f"veil/{reader_name(user_id)}".encode(), None if time is None else Veil(
        time=time
    ).SerializeToString()


def _link_key(account: str, merged: str) -> bytes:
    return f"merge/{account}/{merged}".encode()


class Choices:
    def __init__(self) -> None:
        self.erasures = Erasures()
        self._by_reader: dict[str, dict[int, Choice]] = {}
        self._merged: dict[str, dict[str, Link]] = {}
        self._veils: dict[str, float] = {}
        self._format_1_keys: set[bytes] = set()

    def of(self, user_id: str) -> Mapping[int, Choice]:
        """By the key of what each is about."""
        return self._by_reader.get(reader_name(user_id), {})

    def stance(self, user_id: str, what_if: Edits | None = None) -> Stance:
        choices = self.of(user_id)
        return stance_of({**choices, **what_if} if what_if else choices) if choices or what_if else _NO_STANCE

    def veils(self, user_id: str, time: float) -> bool:
        """Whether a page of that time rests on history that the reader has since given up."""
        return time < self._veils.get(reader_name(user_id), 0) or self.erasures.covers(user_id, time)

    def links(self, user_id: str) -> dict[str, Link]:
        """By merged id."""
        return {link.merged_id: link for link in self._merged.get(reader_name(user_id), {}).values()}

    def family(self, user_id: str) -> dict[str, tuple[float, float]]:
        """The id, those merged into it and those merged into them, each with the period in which it was
        this reader's. On a shared device one id is several people's in turn."""
        periods, ids = {user_id: (0.0, inf)}, [user_id]
        for each in ids:
            since, until = periods[each]
            for merged, link in self.links(each).items():
                if merged not in periods:
                    periods[merged] = (link.since, link.until) if since <= link.until <= until else (0, 0)
                    ids.append(merged)
        return periods

    def unlinking(self, ids: Sequence[str]) -> list[Entry]:
        """Deletes the links from and to these ids, the last id's first."""
        names = list(map(reader_name, reversed(ids)))
        wanted = set(names)
        inward = [
            (account, merged)
            for account, links in self._merged.items()
            if account not in wanted and not wanted.isdisjoint(links)
            for merged in wanted.intersection(links)
        ]
        outward = [(name, merged) for name in names for merged in self._merged.get(name, {})]
        return [(_link_key(*pair), None) for pair in inward + outward]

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
                _put(self._merged, name, part, None if value is None else Link.FromString(value))
            elif kind == "veil" and value is None:
                self._veils.pop(name, None)
            elif kind == "veil":
                self._veils[name] = Veil.FromString(value or b"").time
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
