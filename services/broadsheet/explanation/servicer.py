"""ExplanationService."""

from collections.abc import Callable
from math import prod
from operator import itemgetter

import numpy as np

from broadsheet import limits
from broadsheet.arrays import unpack_floats, unpack_keys
from broadsheet.bundle.manifest import HEADS, Bundle
from broadsheet.explanation import wording
from broadsheet.explanation.attribution import Attributor
from broadsheet.explanation.wording import NOTICEABLE, Reason
from broadsheet.readers.profile import HISTORY_LENGTH
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_count, check_packed, head_index
from broadsheet.signals.live import GROUPS, SIGNALS
from broadsheet.signals.traffic import COUNTS_SHAPE
from broadsheet.v1.explanation_pb2 import ExplainPageRequest, ExplainPageResponse

NAMED_CLICKS = 5
"""The clicks with the largest effect are named; the rest are folded into one contribution."""

Contribution = tuple[float, str, str]  # value, kind, key


class ExplanationServicer:
    def __init__(self, bundle: Bundle, replica: Replica, clock: Callable[[], float]) -> None:
        self._attributors = [Attributor(bundle, head) for head in range(len(HEADS))]
        self._dimensions = bundle.manifest.dimensions
        self._replica = replica
        self._catalog = replica.catalog
        self._clock = clock

    async def explain_page(self, request: ExplainPageRequest) -> ExplainPageResponse:
        await self._replica.catch_up(request.watermark, strictly=True)
        self._check(request)
        inputs, catalog = request.inputs, self._catalog
        attributor = self._attributors[head_index("inputs.head", inputs.head)]
        signals = unpack_floats(inputs.signals).reshape(-1, len(SIGNALS))
        values = attributor(
            unpack_floats(request.history_vectors).reshape(-1, self._dimensions),
            unpack_floats(request.article_vectors).reshape(-1, self._dimensions),
            unpack_floats(inputs.topic_weights).reshape(-1, 2),
            signals,
        )
        history = catalog.rows_of(unpack_keys(inputs.history_keys))
        nameable = catalog.quotable(history, self._clock())  # the value of any other click joins the rest
        candidates = values.clicks[:, nameable]
        strongest = (-np.abs(candidates)).argsort(axis=1, kind="stable")[:, :NAMED_CLICKS]
        named = np.take_along_axis(candidates, strongest, 1)
        folded = len(history) > strongest.shape[1]
        followed, reference = set(unpack_keys(inputs.followed_keys).tolist()), attributor.reference.tolist()
        means = unpack_floats(inputs.mean_counts).reshape(COUNTS_SHAPE).tolist()

        response = ExplainPageResponse()
        for base, click_rows, clicks, rest, topic_keys, topics, groups, live, counts, placements in zip(
            values.base.tolist(),
            history[nameable][strongest].tolist(),
            named.tolist(),
            (values.clicks.sum(1) - named.sum(1)).tolist(),
            catalog.topics[catalog.rows_of(unpack_keys(inputs.article_keys))].tolist(),
            values.topics.tolist(),
            values.groups.tolist(),
            signals.tolist(),
            unpack_floats(inputs.counts).reshape(-1, *COUNTS_SHAPE).tolist(),
            unpack_keys(inputs.placements).tolist(),
            strict=True,
        ):
            parts: list[Contribution] = [(rest, "other", "")] if folded else []
            personal: list[Reason] = []
            general: list[Reason] = []
            for row, value in zip(click_rows, clicks, strict=True):
                parts.append((value, "click", catalog.articles[row].id))
                if value >= NOTICEABLE:
                    personal.append((value, wording.click_clause(catalog.articles[row].title)))
            for key, value in zip(topic_keys, topics, strict=True):
                if value:
                    parts.append((value, "topic", name := catalog.topic_names.get(key, "")))
                    if value >= NOTICEABLE and name:
                        personal.append((value, wording.topic_clause(name, key in followed)))
            for group, value in zip(GROUPS, groups, strict=True):
                parts.append((value, "signal", group))
                if value >= NOTICEABLE and (
                    clause := wording.signal_clause(group, live, reference, counts, means)
                ):
                    general.append((value, clause))
            add = response.explanations.add(
                text=wording.text(personal, general, placements), base_value=base
            ).contributions.add
            for value, kind, name in sorted(parts, key=itemgetter(0), reverse=True):
                add(kind=kind, key=name, value=value)
        return response

    def _check(self, request: ExplainPageRequest) -> None:
        inputs, vector_bytes = request.inputs, 4 * self._dimensions
        for field in ("history_keys", "article_keys", "followed_keys"):
            check_packed(f"inputs.{field}", getattr(inputs, field), 8)
        clicks, articles = unpack_keys(inputs.history_keys), unpack_keys(inputs.article_keys)
        check_count("inputs.history_keys", clicks, HISTORY_LENGTH)
        check_count("inputs.article_keys", articles, limits.PAGE_SIZE)
        check_packed("inputs.topic_weights", inputs.topic_weights, 4 * 2, len(articles))
        check_packed("inputs.signals", inputs.signals, 4 * len(SIGNALS), len(articles))
        check_packed("inputs.counts", inputs.counts, 4 * prod(COUNTS_SHAPE), len(articles))
        check_packed("inputs.placements", inputs.placements, 8, len(articles))
        check_packed("inputs.mean_counts", inputs.mean_counts, 4 * prod(COUNTS_SHAPE), 1)
        check_packed("history_vectors", request.history_vectors, vector_bytes, len(clicks))
        check_packed("article_vectors", request.article_vectors, vector_bytes, len(articles))
