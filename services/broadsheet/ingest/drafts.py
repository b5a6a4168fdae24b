"""Completes and checks what a reader found, so that nothing is sent from a file with a fault."""

from collections.abc import Iterable
from dataclasses import dataclass

from broadsheet.catalog.checks import check_article
from broadsheet.datasets.rows import bad_row
from broadsheet.errors import InvalidArgumentError
from broadsheet.ingest.options import Options
from broadsheet.progress import console
from broadsheet.v1.catalog_pb2 import Article


@dataclass(frozen=True, slots=True)
class Draft:
    place: str  # such as "line 7" or "item 3"
    article: Article
    free: bool = False  # marked as free, as opposed to not marked


def finish(origin: str, drafts: Iterable[Draft], options: Options) -> list[Article]:
    """One article for each id. The last counts, as in an upsert; sending both would change it every time."""
    kept: dict[str, Draft] = {}
    untitled = 0
    for draft in drafts:
        article = draft.article
        if not article.title:
            if not options.skip_untitled:
                raise bad_row(origin, draft.place, "the title is empty; add one, or say --skip-untitled")
            untitled += 1
            continue
        try:
            _fill(draft, options)
            check_article("", article)
        except InvalidArgumentError as error:
            raise bad_row(origin, draft.place, str(error).removeprefix(".")) from error
        earlier = kept.get(article.id)
        if earlier and earlier.article.entitlement != article.entitlement:
            problem = f"{earlier.place} has the same id and another entitlement; remove one"
            raise bad_row(origin, draft.place, problem, article.id)
        kept[article.id] = draft
    if untitled:
        console.print(f"Left out for want of a title: {untitled:,}")
    return [draft.article for draft in kept.values()]


def _fill(draft: Draft, options: Options) -> None:
    article = draft.article
    article.id = article.id or article.url
    if not article.id:
        raise InvalidArgumentError("id", "is missing, and there is no URL to stand in for it")
    article.category = article.category or options.category
    article.source = article.source or options.source
    article.language = (article.language or options.language).replace("_", "-")
    if not draft.free:
        article.entitlement = article.entitlement or options.entitlement
    if options.expire_after and not article.HasField("expire_time"):
        # Counting from now would move the expiry on every run.
        if not article.HasField("publish_time"):
            raise InvalidArgumentError("publish_time", "is missing, and --expire-after counts from it")
        article.expire_time.CopyFrom(article.publish_time)
        article.expire_time.seconds += round(options.expire_after.total_seconds())
