"""RankService."""

import secrets
from collections.abc import Callable
from itertools import zip_longest

import numpy as np

from broadsheet import limits
from broadsheet.arrays import distinct, keys_of
from broadsheet.catalog.sieve import scope_of
from broadsheet.errors import InvalidArgumentError
from broadsheet.placements import placement_names
from broadsheet.ranking.brief import Order
from broadsheet.ranking.paging import page_token, served_keys
from broadsheet.ranking.ranker import PageQuery, Ranker
from broadsheet.ranking.served import ServedLog
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_length, check_names, check_range
from broadsheet.v1.rank_pb2 import ORDER_LATEST, ORDER_TRENDING, ORDER_UNSPECIFIED, RankRequest, RankResponse
from broadsheet.v1.storage_pb2 import ServedPage

DEFAULT_PAGE_SIZE = 10

_ORDERS: dict[int, Order] = {ORDER_UNSPECIFIED: "feed", ORDER_TRENDING: "trending", ORDER_LATEST: "latest"}


class RankServicer:
    def __init__(
        self, ranker: Ranker, replica: Replica, served: ServedLog, clock: Callable[[], float]
    ) -> None:
        self._ranker = ranker
        self._replica = replica
        self._served = served
        self._clock = clock

    async def rank(self, request: RankRequest) -> RankResponse:
        query, asked_at = _query(request), self._clock()
        page = await self._ranker.page(query)

        catalog, scores, places = self._replica.catalog, page.scores.tolist(), page.layout.places
        articles = [catalog.articles[row] for row in page.rows.tolist()]
        response = RankResponse(rank_id=secrets.token_hex(16), degraded=page.degraded)
        for article, score, place, explanation in zip_longest(articles, scores, places, page.explanations):
            response.items.add(
                article_id=article.id,
                score=score,
                explanation=explanation,
                title=article.title,
                url=article.url,
                placements=placement_names(place.placements),
                probability=place.probability,
            )
        if page.layout.has_more and len(query.earlier) + len(articles) < limits.FEED_DEPTH:
            so_far = np.concatenate((query.earlier, catalog.keys[page.rows]))
            response.next_page_token = page_token(so_far, request.user_id)

        if not request.no_consent:
            served = ServedPage(
                rank_id=response.rank_id,
                user_id=query.user_id,
                bundle_id=self._replica.watermark.bundle_id,
                article_ids=[article.id for article in articles],
                scores=scores,
                probabilities=[place.probability for place in places],
                first_position=len(query.earlier),
                inputs=page.inputs,
                degraded=page.degraded,
            )
            served.rank_time.FromMicroseconds(round(page.time * 1e6))
            self._served.add(served, asked_at)
        return response


def _query(request: RankRequest) -> PageQuery:
    check_length("user_id", request.user_id, limits.ID_LENGTH)
    check_range("page_size", request.page_size, 0, limits.PAGE_SIZE)
    check_names("candidate_ids", request.candidate_ids, limits.CANDIDATES)
    check_names("exclude_ids", request.exclude_ids, limits.EXCLUDED)
    check_range("diversity", request.diversity, 0, 1)
    if request.order not in _ORDERS:
        raise InvalidArgumentError("order", "is not a value of Order")
    if request.related_to and request.order:
        raise InvalidArgumentError("order", "cannot be set together with related_to")
    return PageQuery(
        user_id="" if request.no_consent else request.user_id,
        size=request.page_size or min(len(request.candidate_ids), limits.PAGE_SIZE) or DEFAULT_PAGE_SIZE,
        candidates=distinct(keys_of(request.candidate_ids)) if request.candidate_ids else None,
        earlier=served_keys(request.page_token, request.user_id),
        excluded=keys_of(request.exclude_ids),
        scope=scope_of(request.filter),
        order="related" if request.related_to else _ORDERS[request.order],
        related_to=request.related_to,
        diversity=request.diversity if request.HasField("diversity") else None,
        explain=request.explain,
    )
