"""Finds a few clicks and topics without which an article leaves its page, by ranking again without them."""

from dataclasses import replace
from typing import NamedTuple

from broadsheet.arrays import key_of, unpack_keys
from broadsheet.errors import UnavailableError
from broadsheet.ranking.query import PageQuery
from broadsheet.ranking.ranker import Ranker
from broadsheet.v1.explanation_pb2 import Explanation
from broadsheet.v1.user_pb2 import ProfileEdit

MOST_REMOVED = 5

Cause = tuple[str, str]  # "click" and an article's id, or "topic" and a topic


class Counterfactual(NamedTuple):
    on_page: bool
    removed: list[Cause]  # empty if none was found


async def find_counterfactual(ranker: Ranker, query: PageQuery, article_id: str) -> Counterfactual:
    """Removes the most credited cause until the article goes, then puts back each that was not needed."""

    async def reason_without(causes: list[Cause], *, explain: bool) -> Explanation | None:
        """None if the article is off the page."""
        clicks = [key for kind, key in causes if kind == "click"]
        edit = ProfileEdit(forget_click_ids=clicks, drop=[key for kind, key in causes if kind == "topic"])
        page = await ranker.page(replace(query, what_if=edit, explain=explain, reasons=None))
        if page.degraded:
            raise UnavailableError(f"the page cannot be ranked again without {page.degraded[0]}")
        keys = unpack_keys(page.inputs.article_keys).tolist()
        if (key := key_of(article_id)) not in keys:
            return None
        return page.explanations[keys.index(key)] if explain else Explanation()

    removed: list[Cause] = []
    while (reason := await reason_without(removed, explain=True)) is not None:
        causes = [(part.kind, part.key) for part in reason.contributions if part.value > 0 and part.key]
        causes = [cause for cause in causes if cause[0] in ("click", "topic") and cause not in removed]
        if not causes or len(removed) == MOST_REMOVED:
            return Counterfactual(True, [])
        removed.append(causes[0])
    on_page = bool(removed)
    for cause in removed[:-1]:
        if await reason_without(fewer := [each for each in removed if each != cause], explain=False) is None:
            removed = fewer
    return Counterfactual(on_page, removed)
