"""For each article of a page: its contributions, and the clauses that they make true."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from broadsheet.arrays import Floats, Ints, unpack_floats, unpack_keys
from broadsheet.catalog.table import Catalog
from broadsheet.explanation.attribution import Attribution, Scored
from broadsheet.explanation.clauses import signal_clause
from broadsheet.explanation.phrases import Phrases
from broadsheet.signals.traffic import COUNTS_SHAPE
from broadsheet.v1.catalog_pb2 import Article
from broadsheet.v1.scoring_pb2 import ScoredInputs

NAMED_CLICKS = 5
"""The clicks with the largest effect are named; the rest are folded into one contribution."""

NOTICEABLE = 0.01
"""A cause that adds less to the score is not worth a reader's attention."""

_RELATED = 0.3  # the least cosine at which a reader can see why a click is quoted

Part = tuple[float, str, str]  # a contribution's value, kind and key
Reason = tuple[float, str]  # a Shapley value and the clause that states its cause


class Case(NamedTuple):
    article: Article
    base: float
    parts: list[Part]
    personal: list[Reason]
    general: list[Reason]
    obscure: list[Reason]  # the strongest click, if a reader could not see what it has to do with the article
    vague: list[Reason]  # all the clicks together
    placements: int
    read: Ints  # the rows of the clicks that may be quoted, oldest first
    likeness: Floats  # the article's cosine to each of those
    interests: list[int]  # those of its category and subcategory that were in the reader's profile


def cases(
    catalog: Catalog,
    phrases: Phrases,
    inputs: ScoredInputs,
    page: Scored,
    values: Attribution,
    reference: list[float],
    now: float,
) -> Iterator[Case]:
    rows, history = (
        catalog.rows_of(unpack_keys(keys)) for keys in (inputs.article_keys, inputs.history_keys)
    )
    quotable = catalog.quotable(history, now)  # the value of any other click joins the rest
    read, credits = history[quotable], values.clicks[:, quotable]
    likeness = catalog.embeddings(rows) @ catalog.embeddings(read).T
    strongest = (
        np.arange(len(rows))[:, None],
        (-np.abs(credits)).argsort(axis=1, kind="stable")[:, :NAMED_CLICKS],
    )
    named, folded = credits[strongest], len(history) > strongest[1].shape[1]
    followed = set(unpack_keys(inputs.followed_keys).tolist())
    means = unpack_floats(inputs.mean_counts).reshape(COUNTS_SHAPE).tolist()

    click_rows, click_values, cosines = (
        read[strongest[1]].tolist(),
        named.tolist(),
        likeness[strongest].tolist(),
    )
    totals, topic_keys, topic_values = (
        values.clicks.sum(1).tolist(),
        values.topic_keys.tolist(),
        values.topics.tolist(),
    )
    own_topics = page.topics.tolist()
    groups = {name: each.tolist() for name, each in values.groups.items()}
    signals, counts = page.signals.tolist(), unpack_floats(inputs.counts).reshape(-1, *COUNTS_SHAPE).tolist()
    placements, weights, bases = (
        unpack_keys(inputs.placements).tolist(),
        page.topic_weights.tolist(),
        values.base.tolist(),
    )

    for at, row in enumerate(rows.tolist()):
        parts: list[Part] = [(totals[at] - sum(click_values[at]), "other", "")] if folded else []
        personal: list[Reason] = []
        general: list[Reason] = []
        for clicked, value in zip(click_rows[at], click_values[at], strict=True):
            parts.append((value, "click", catalog.articles[clicked].id))
        obscure: list[Reason] = []
        value, cosine, clicked = max(
            zip(click_values[at], cosines[at], click_rows[at], strict=True), default=(0, 0, 0)
        )
        if value >= NOTICEABLE:
            quoted = value, phrases["click"].format(title=catalog.articles[clicked].title)
            (personal if cosine >= _RELATED else obscure).append(quoted)
        for key, value in zip(topic_keys[at], topic_values[at], strict=True):
            if value:
                parts.append((value, "topic", name := catalog.topic_names.get(key, "")))
                if value >= NOTICEABLE and name:
                    personal.append(
                        (
                            value,
                            phrases["topic_followed" if key in followed else "topic_read"].format(topic=name),
                        )
                    )
        vague = [(totals[at], phrases["reading"])] if totals[at] >= NOTICEABLE else []
        for group, column in groups.items():
            parts.append((value := column[at], *((group, "") if group == "habit" else ("signal", group))))
            if value < NOTICEABLE:
                continue
            if group == "habit":
                personal.append((value, phrases["habit"]))
            elif clause := signal_clause(phrases, group, signals[at], reference, counts[at], means):
                general.append((value, clause))
        yield Case(
            catalog.articles[row],
            bases[at],
            parts,
            personal,
            general,
            obscure,
            vague,
            placements[at],
            read,
            likeness[at],
            [key for key, weight in zip(own_topics[at], weights[at], strict=True) if weight],
        )
