"""Finds which of a table's columns holds each field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from broadsheet.datasets.advice import FLAGS, Advice
from broadsheet.errors import BroadsheetError


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Without case, spacing or punctuation, so that "Story ID" is "story_id"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


@dataclass(frozen=True)
class Field:
    """names: the headers that mean it, best first, with spaces between them.

    Where a table has several of them the best is read, unless the field is `vital`: then the table is
    refused, as it is for an unread column whose plain name matches `hint`. `several` allows a list.
    """

    names: str
    required: bool = False
    several: bool = False
    vital: bool = False
    hint: str = ""


@dataclass(frozen=True)
class Vocabulary:
    """The fields to look for, the columns that the user has named for some, and those to leave out."""

    fields: Mapping[str, Field]
    chosen: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    advice: Advice = FLAGS

    def recognised(self, header: Sequence[str]) -> int:
        names = {plain_name(column) for column in header}
        return sum(not names.isdisjoint(self._names(name)) for name in self.fields)

    def match(self, path: Path, header: Sequence[str]) -> dict[str, int]:
        """The position in the header of each field that it has."""
        found = {}
        for name, wanted in self.fields.items():
            places = [i for n in self._names(name) for i, c in enumerate(header) if plain_name(c) == n]
            if not places:
                if wanted.required or name in self.chosen:
                    raise BroadsheetError(
                        f"{path} has no column {self.chosen.get(name, name)!r}, only {listing(header)}; "
                        f"name one with {self.advice.to_name(name)}"
                    )
                continue
            best, *others = (header[place] for place in places)
            if others and plain_name(best) == plain_name(others[0]):
                raise BroadsheetError(f"{path} has two columns named {best!r}; rename or remove one")
            if others and wanted.vital:
                raise BroadsheetError(
                    f"{path}: {listing([best, *others])} could each be the {name}; "
                    f"leave out all but one with {self.advice.to_ignore()}"
                )
            found[name] = places[0]
        for column in self.unread(header, found):
            self._refuse_hint(path, column)
        return found

    def unread(self, header: Sequence[str], found: Mapping[str, int]) -> list[str]:
        """The named columns that are neither read nor left out on purpose."""
        known = {"", *map(plain_name, self.ignored), *(plain_name(header[i]) for i in found.values())}
        return [column for column in header if plain_name(column) not in known]

    def _names(self, name: str) -> list[str]:
        if name in self.chosen:
            return [plain_name(self.chosen[name])]
        taken = {plain_name(column) for column in (*self.chosen.values(), *self.ignored)}
        names = dict.fromkeys(map(plain_name, self.fields[name].names.split()))
        return [known for known in names if known not in taken]

    def _refuse_hint(self, path: Path, column: str) -> None:
        for name, wanted in self.fields.items():
            if wanted.hint and re.search(wanted.hint, plain_name(column)):
                raise BroadsheetError(
                    f"{path}: the column {column!r} may hold the {name}; "
                    f"say {self.advice.to_name(name, column)} if it does, or {self.advice.to_ignore(column)}"
                )


def field_named(name: str, fields: Mapping[str, Field]) -> str | None:
    """The field that goes by this name, which may be any of its headers."""
    known = {plain_name(header): key for key, wanted in fields.items() for header in wanted.names.split()}
    return name if name in fields else known.get(plain_name(name))


def listing(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + (" and more" if len(names) > 30 else "")
