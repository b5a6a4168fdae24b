"""ExplanationService."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import prod

from broadsheet import limits
from broadsheet.arrays import unpack_floats, unpack_keys
from broadsheet.bundle.manifest import HEADS, Bundle
from broadsheet.bundle.towers import UserInputs
from broadsheet.errors import InvalidArgumentError
from broadsheet.explanation.attribution import Attributor, Scored
from broadsheet.explanation.reasons import add_reasons
from broadsheet.readers.profile import HISTORY_LENGTH
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_count, check_packed, head_index
from broadsheet.signals.traffic import COUNTS_SHAPE
from broadsheet.v1.explanation_pb2 import ExplainPageRequest, ExplainPageResponse


class ExplanationServicer:
    def __init__(self, bundle: Bundle, replica: Replica, clock: Callable[[], float]) -> None:
        self._attributors = [Attributor(bundle, head) for head in range(len(HEADS))]
        self._dimensions = bundle.manifest.dimensions
        self._replica = replica
        self._clock = clock
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="coalitions")

    async def explain_page(self, request: ExplainPageRequest) -> ExplainPageResponse:
        await self._replica.catch_up(request.watermark, strictly=True)
        inputs, catalog = request.inputs, self._replica.catalog
        attributor = self._attributors[head_index("inputs.head", inputs.head)]
        self._check(request, attributor)
        rows = catalog.rows_of(unpack_keys(inputs.article_keys))
        history = unpack_floats(request.history_vectors).reshape(-1, self._dimensions)
        page = Scored(
            UserInputs(history, unpack_keys(inputs.profile_keys), unpack_floats(request.long_term)),
            unpack_floats(request.article_vectors).reshape(-1, self._dimensions),
            catalog.topics[rows],
            unpack_floats(inputs.topic_weights).reshape(-1, 2),
            unpack_floats(inputs.signals).reshape(len(rows), len(attributor.signals)),
        )
        if attributor.tower.pools:
            values = attributor(page)
        else:  # takes long enough to hold up other requests
            values = await asyncio.get_running_loop().run_in_executor(self._thread, attributor, page)
        add_reasons(
            response := ExplainPageResponse(), catalog, attributor, inputs, page, values, self._clock()
        )
        return response

    def _check(self, request: ExplainPageRequest, attributor: Attributor) -> None:
        inputs, vector_bytes = request.inputs, 4 * self._dimensions
        for field in ("history_keys", "article_keys", "followed_keys", "profile_keys"):
            check_packed(f"inputs.{field}", getattr(inputs, field), 8)
        clicks, articles = unpack_keys(inputs.history_keys), unpack_keys(inputs.article_keys)
        if not len(articles):
            raise InvalidArgumentError("inputs.article_keys", "must not be empty")
        check_count("inputs.history_keys", clicks, HISTORY_LENGTH)
        check_count("inputs.article_keys", articles, limits.PAGE_SIZE)
        check_count("inputs.profile_keys", unpack_keys(inputs.profile_keys), attributor.tower.profile_size)
        check_packed("inputs.topic_weights", inputs.topic_weights, 4 * 2, len(articles))
        check_packed("inputs.signals", inputs.signals, 4, len(attributor.signals) * len(articles))
        check_packed("inputs.counts", inputs.counts, 4 * prod(COUNTS_SHAPE), len(articles))
        check_packed("inputs.placements", inputs.placements, 8, len(articles))
        check_packed("inputs.mean_counts", inputs.mean_counts, 4 * prod(COUNTS_SHAPE), 1)
        check_packed("history_vectors", request.history_vectors, vector_bytes, len(clicks))
        check_packed("article_vectors", request.article_vectors, vector_bytes, len(articles))
        if request.long_term:
            check_packed("long_term", request.long_term, 4, attributor.tower.long_term_size)
