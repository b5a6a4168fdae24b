"""Turns a page's Shapley values into contributions and a text for each article."""

from operator import itemgetter

import numpy as np

from broadsheet.arrays import unpack_floats, unpack_keys
from broadsheet.catalog.table import Catalog
from broadsheet.explanation import wording
from broadsheet.explanation.attribution import Attribution, Attributor, Scored
from broadsheet.explanation.wording import NOTICEABLE, Reason
from broadsheet.signals.traffic import COUNTS_SHAPE
from broadsheet.v1.explanation_pb2 import ExplainPageResponse
from broadsheet.v1.scoring_pb2 import ScoredInputs

NAMED_CLICKS = 5
"""The clicks with the largest effect are named; the rest are folded into one contribution."""

Contribution = tuple[float, str, str]  # value, kind, key


def add_reasons(
    response: ExplainPageResponse,
    catalog: Catalog,
    attributor: Attributor,
    inputs: ScoredInputs,
    page: Scored,
    values: Attribution,
    now: float,
) -> None:
    history = catalog.rows_of(unpack_keys(inputs.history_keys))
    nameable = catalog.quotable(history, now)  # the value of any other click joins the rest
    candidates = values.clicks[:, nameable]
    strongest = (-np.abs(candidates)).argsort(axis=1, kind="stable")[:, :NAMED_CLICKS]
    named = np.take_along_axis(candidates, strongest, 1)
    folded = len(history) > strongest.shape[1]
    followed, reference = set(unpack_keys(inputs.followed_keys).tolist()), attributor.reference.tolist()
    means = unpack_floats(inputs.mean_counts).reshape(COUNTS_SHAPE).tolist()

    for base, click_rows, clicks, rest, topic_keys, topics, live, counts, placements, *groups in zip(
        values.base.tolist(),
        history[nameable][strongest].tolist(),
        named.tolist(),
        (values.clicks.sum(1) - named.sum(1)).tolist(),
        values.topic_keys.tolist(),
        values.topics.tolist(),
        page.signals.tolist(),
        unpack_floats(inputs.counts).reshape(-1, *COUNTS_SHAPE).tolist(),
        unpack_keys(inputs.placements).tolist(),
        *(group.tolist() for group in values.groups.values()),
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
        for group, value in zip(values.groups, groups, strict=True):
            if group == "habit":
                parts.append((value, group, ""))
                personal += [(value, wording.HABIT_CLAUSE)] * (value >= NOTICEABLE)
                continue
            parts.append((value, "signal", group))
            if value >= NOTICEABLE and (
                clause := wording.signal_clause(group, live, reference, counts, means)
            ):
                general.append((value, clause))
        text = wording.text(personal, general, placements)
        add = response.explanations.add(
            text=text, base_value=base, estimated=values.estimated
        ).contributions.add
        for value, kind, name in sorted(parts, key=itemgetter(0), reverse=True):
            add(kind=kind, key=name, value=value)
