"""What a reader has chosen, as keys, and the edits that change it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from broadsheet import limits
from broadsheet.arrays import NO_KEYS, Ints, key_of
from broadsheet.catalog.topics import canonical_topic, topic_key
from broadsheet.errors import InvalidArgumentError
from broadsheet.rpc.checks import check_names, check_range
from broadsheet.v1.storage_pb2 import Choice
from broadsheet.v1.user_pb2 import ProfileEdit, UpdateInterestsRequest

Edits = dict[int, Choice | None]
"""By the key of what is chosen about; None undoes the choice."""

# A topic's key is of a name in lower case, so these cannot meet one.
_ARTICLE, _SOURCE, _DIVERSITY = "ARTICLE/", "SOURCE/", "DIVERSITY"


class Stance(NamedTuple):
    """Each array is ascending."""

    followed: Ints = NO_KEYS
    muted: Ints = NO_KEYS
    dropped: Ints = NO_KEYS
    hidden_articles: Ints = NO_KEYS
    hidden_sources: Ints = NO_KEYS
    diversity: float | None = None


def kind_of(choice: Choice) -> str:
    """The field of `Stance` that it belongs to."""
    if choice.topic:
        return "muted" if choice.muted else "dropped" if choice.dropped else "followed"
    return "hidden_articles" if choice.article_id else "hidden_sources" if choice.source else "diversity"


def stance_of(choices: Mapping[int, Choice | None]) -> Stance:
    keys: dict[str, list[int]] = {}
    diversity = None
    for key, choice in choices.items():
        if choice is None:
            continue
        if (kind := kind_of(choice)) == "diversity":
            diversity = choice.diversity
        else:
            own = (
                key
                if choice.topic
                else key_of(choice.article_id)
                if choice.article_id
                else topic_key(choice.source)
            )
            keys.setdefault(kind, []).append(own)
    return Stance(**{kind: np.array(sorted(each)) for kind, each in keys.items()}, diversity=diversity)


def topic_edits(request: ProfileEdit | UpdateInterestsRequest, prefix: str = "") -> Edits:
    """Checks the clicks to forget, too."""
    check_names(f"{prefix}forget_click_ids", request.forget_click_ids, limits.EXCLUDED)
    edits: Edits = {}
    fields: dict[int, str] = {}
    for field in ("follow", "mute", "drop", "reset"):
        check_names(prefix + field, getattr(request, field), limits.TOPICS_PER_READER, limits.TOPIC_LENGTH)
        for index, topic in enumerate(getattr(request, field)):
            if fields.setdefault(key := topic_key(topic), field) != field:
                raise InvalidArgumentError(f"{prefix}{field}[{index}]", f"also stands in {fields[key]}")
            choice = Choice(topic=topic.strip(), muted=field == "mute", dropped=field == "drop")
            edits[key] = None if field == "reset" else choice
    return edits


def all_edits(request: UpdateInterestsRequest) -> Edits:
    edits = topic_edits(request)
    for things, field in (("article_ids", "article_id"), ("sources", "source")):
        for verb in ("unhide", "hide"):
            check_names(
                f"{verb}_{things}", names := getattr(request, f"{verb}_{things}"), limits.HIDDEN_PER_READER
            )
            for index, name in enumerate(names):
                key = key_of(_ARTICLE + name if field == "article_id" else _SOURCE + canonical_topic(name))
                if verb == "hide" and edits.get(key, True) is None:
                    raise InvalidArgumentError(f"hide_{things}[{index}]", f"also stands in unhide_{things}")
                edits[key] = Choice(**{field: name}) if verb == "hide" else None
    if request.HasField("diversity"):
        check_range("diversity", request.diversity, 0, 1)
        edits[key_of(_DIVERSITY)] = Choice(diversity=request.diversity)
    return edits
