"""Readers' follows and mutes: a record per reader and topic, so that concurrent edits never collide."""

from collections.abc import Mapping, Sequence

import numpy as np

from broadsheet.arrays import NO_KEYS, Ints
from broadsheet.streams.interface import Entry, Record
from broadsheet.v1.storage_pb2 import Choice


def choice_entry(user_id: str, topic_key: int, choice: Choice | None) -> Entry:
    return f"{topic_key}/{user_id}".encode(), None if choice is None else choice.SerializeToString()


class Choices:
    def __init__(self) -> None:
        self._by_user: dict[str, dict[int, Choice]] = {}

    def of(self, user_id: str) -> Mapping[int, Choice]:
        """By topic key."""
        return self._by_user.get(user_id, {})

    def keys(self, user_id: str, *, muted: bool) -> Ints:
        """The keys of the muted topics, or of the followed ones, ascending."""
        if not (choices := self._by_user.get(user_id)):
            return NO_KEYS
        return np.array(sorted(key for key, choice in choices.items() if choice.muted == muted), np.int64)

    def apply(self, records: Sequence[Record]) -> None:
        for record in records:
            topic, _, user_id = record.key.decode().partition("/")
            choices = self._by_user.setdefault(user_id, {})
            if record.value is None:
                choices.pop(int(topic), None)
            else:
                choices[int(topic)] = Choice.FromString(record.value)
            if not choices:
                del self._by_user[user_id]
