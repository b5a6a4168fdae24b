"""The keys by which filters, rules and pages know an article."""

from broadsheet.arrays import key_of
from broadsheet.catalog.topics import topic_key
from broadsheet.v1.catalog_pb2 import Article

SOURCE, ENTITLEMENT, LANGUAGE, BASE_LANGUAGE, STORY = range(5)
"""The columns of `Catalog.labels`. 0 stands for none."""

LABELS = 5
UNTITLED = "(untitled)"
"""The headline of an article that a click log cites but does not describe."""


def language_keys(tag: str) -> tuple[int, int]:
    """The keys of the whole tag, and of its language without region or script."""
    tag = tag.replace("_", "-")
    return topic_key(tag), topic_key(tag.partition("-")[0])


def labels_of(article: Article) -> tuple[int, ...]:
    return (
        topic_key(article.source),
        topic_key(article.entitlement),
        *language_keys(article.language),
        key_of(article.story_id) if article.story_id.strip() else 0,
    )
