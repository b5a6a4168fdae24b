"""What a table's cell means. Each parser raises `ValueError` with the fix, for `Table.values` to place."""

import json
import re

_NULLS = frozenset({"", "null", "none", "nan", "nat", "n/a", "\\n", "-"})  # as exports spell a missing value
_TRUE = "true t yes y 1 1.0 x ja oui si sí wahr vrai verdadero sand sann sant"
_FALSE = "false f no n 0 0.0 nein nej nei nee non falsch faux falso falsk usann"
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,'"][^,]*)""")


def optional(text: str) -> str:
    return "" if text.casefold() in _NULLS else text


def identifier(text: str) -> str:
    if _ROUNDED.fullmatch(text):
        raise ValueError("it is a rounded number that has lost digits; export the column as text")
    return optional(text)


def reference(text: str) -> str:
    """An id that must match across tables. pandas writes 101 as 101.0 in a column that has gaps."""
    return identifier(text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text)


def is_flag(text: str) -> bool:
    return text.casefold() in _FLAGS


def flag(text: str) -> bool | None:
    if optional(text) and not is_flag(text):
        raise ValueError("expected true or false, yes or no, or 1 or 0")
    return _FLAGS.get(text.casefold())


def names(text: str) -> list[str]:
    """A list in brackets, or names with "|", ";", line breaks or, failing those, commas between them."""
    if _bracketed(text):
        members = _members(text)
    else:
        members = text.split(next((mark for mark in "|;\n" if mark in text), ","))
    return list(dict.fromkeys(name for member in members if (name := optional(member.strip()))))


def first_name(text: str) -> str:
    """The cell, or the first member of a list in brackets. A comma may be part of the name."""
    return next(iter(names(text)), "") if _bracketed(text) else optional(text)


def _bracketed(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "{}")


def _members(text: str) -> list[str]:
    """JSON, or a list as Python, NumPy or PostgreSQL prints it."""
    try:
        members = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return ["".join(groups).replace("\\'", "'") for groups in _QUOTED.findall(text[1:-1])]
    if (members and isinstance(members, dict)) or not all(isinstance(m, str | None) for m in members):
        raise ValueError("expected a list of names")
    return [member for member in members if member]
