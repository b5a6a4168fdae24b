"""Chooses a feed item's topics.

A feed's categories mix sections with one-off tags, whereas the folders of a link are nearly always
sections. Only the item itself is consulted, so its topics stay the same as other items come and go.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from broadsheet.datasets.headers import plain_name
from broadsheet.datasets.times import MONTHS

_SECTION = re.compile(r"[^\W\d_]{3,20}|[^\W\d_]{2,15}([-_][^\W\d_]{2,15}){1,2}")
_LOCALE = re.compile(r"[a-z]{2}[-_][a-z]{2}")
# Folders that name a kind of page rather than a subject.
_KIND_NAMES = (
    "amp archive archives article articles articolo articulo artikel artikkel blog blogs category content "
    "detail entry feed gallery html index interactive item items live meldung nachrichten news "
    "ng-interactive node nyheder nyheter page pages permalink post posts read rss section stories story "
    "video videos view"
)
_KINDS = frozenset(_KIND_NAMES.split())
_CATCH_ALLS = frozenset({"uncategorized", "uncategorised", "allgemein", "featured", "home", "homepage"})


@dataclass(frozen=True)
class Topics:
    category: str
    subcategory: str
    entities: list[str]


def choose_topics(link: str, tags: Sequence[str], site: str, feed_title: str) -> Topics:
    """The link's folders if it is on the `site` host; otherwise the first tag, where sections are listed."""
    initials = "".join(filter(str.isupper, feed_title))
    catch_alls = _CATCH_ALLS | {"", plain_name(feed_title), plain_name(initials)}
    on_site = f".{urlsplit(link).hostname}".endswith(f".{site}")
    sections = _folders(link) if on_site else []
    if not sections and tags and plain_name(tags[0]) not in catch_alls:
        sections, tags = re.split(r" ?[/>] ?", tags[0]), tags[1:]
    category, subcategory, *_ = *sections, "", ""
    known = catch_alls | {plain_name(category), plain_name(subcategory)}
    return Topics(category, subcategory, [tag for tag in dict.fromkeys(tags) if plain_name(tag) not in known])


def _folders(link: str) -> list[str]:
    folders = unquote(urlsplit(link).path).lower().strip("/").split("/")[:-1]
    return [
        name
        for name in folders
        if _SECTION.fullmatch(name) and not (name in _KINDS or name in MONTHS or _LOCALE.fullmatch(name))
    ]
