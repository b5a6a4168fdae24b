"""RankService."""

import secrets
from itertools import zip_longest

import numpy as np

from broadsheet import limits
from broadsheet.arrays import distinct, keys_of
from broadsheet.errors import InvalidArgumentError
from broadsheet.ranking.paging import page_token, served_keys
from broadsheet.ranking.ranker import PageQuery, Ranker
from broadsheet.ranking.served import ServedLog
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_length, check_names
from broadsheet.v1.rank_pb2 import RankRequest, RankResponse
from broadsheet.v1.storage_pb2 import ServedPage

DEFAULT_PAGE_SIZE = 10


class RankServicer:
    def __init__(self, ranker: Ranker, replica: Replica, served: ServedLog) -> None:
        self._ranker = ranker
        self._replica = replica
        self._served = served

    async def rank(self, request: RankRequest) -> RankResponse:
        check_length("user_id", user_id := request.user_id, limits.ID_LENGTH)
        if not 0 <= request.page_size <= limits.PAGE_SIZE:
            raise InvalidArgumentError("page_size", f"must be from 0 to {limits.PAGE_SIZE:,}")
        check_names("candidate_ids", request.candidate_ids, limits.CANDIDATES)
        check_names("exclude_ids", request.exclude_ids, limits.EXCLUDED)
        earlier = served_keys(request.page_token, user_id)

        size = request.page_size or min(len(request.candidate_ids), limits.PAGE_SIZE) or DEFAULT_PAGE_SIZE
        candidates = distinct(keys_of(request.candidate_ids)) if request.candidate_ids else None
        excluded = np.concatenate((earlier, keys_of(request.exclude_ids)))
        page = await self._ranker.page(PageQuery(user_id, size, candidates, excluded, request.explain))

        catalog, scores = self._replica.catalog, page.scores.tolist()
        articles = [catalog.articles[row] for row in page.rows.tolist()]
        response = RankResponse(rank_id=secrets.token_hex(16), degraded=page.degraded)
        for article, score, explanation in zip_longest(articles, scores, page.explanations):
            response.items.add(
                article_id=article.id,
                score=score,
                explanation=explanation,
                title=article.title,
                url=article.url,
            )
        if page.has_more and len(earlier) + len(articles) < limits.FEED_DEPTH:
            response.next_page_token = page_token(np.concatenate((earlier, catalog.keys[page.rows])), user_id)

        served = ServedPage(
            rank_id=response.rank_id,
            user_id=user_id,
            bundle_id=self._replica.bundle_id,
            article_ids=[article.id for article in articles],
            scores=scores,
            first_position=len(earlier),
            inputs=page.inputs,
            degraded=page.degraded,
        )
        served.rank_time.FromMicroseconds(round(page.time * 1e6))
        self._served.add(served)
        return response
