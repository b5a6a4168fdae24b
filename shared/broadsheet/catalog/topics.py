"""A topic is a category or a subcategory, known by its name without regard to letter case."""

from functools import lru_cache

from broadsheet.arrays import key_of

NO_TOPIC = 0


def canonical_topic(name: str) -> str:
    return name.strip().casefold()


@lru_cache(maxsize=4096)
def topic_key(name: str) -> int:
    canonical = canonical_topic(name)
    return key_of(canonical) if canonical else NO_TOPIC
