"""The articles themselves: example feeds, and a map."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE

from broadsheet.arrays import Ints
from broadsheet.catalog.labels import UNTITLED
from broadsheet.catalog.table import Catalog
from broadsheet.evaluation.charts import COLOURS, Chart, chart, colour, plain
from broadsheet.evaluation.clicks import FIRST_ROW
from broadsheet.evaluation.outcome import Outcome
from broadsheet.evaluation.record import GIVEN
from broadsheet.metrics.inputs import PAD

_READERS, _LATEST_CLICKS = 3, 5
_MAPPED, _FEWEST_MAPPED = 800, 10
_HOVER_LENGTH = 60


class Headline(NamedTuple):
    title: str
    category: str
    clicked: bool


@dataclass(frozen=True)
class Example:
    history: list[Headline]  # newest first
    clicked: list[Headline]
    feeds: dict[str, list[Headline]]  # by model


@dataclass(frozen=True)
class ArticleMap:
    chart: Chart | None
    legend: dict[str, str]  # colours by category
    articles: int


def examples(outcome: Outcome) -> list[Example]:
    """The panel's first readers with a history, so chosen by chance and not for their results."""
    sample, articles = outcome.sample, outcome.catalog.articles
    kind = "feed" if outcome.plan.has_feeds else GIVEN
    places = sorted(range(sample.panel), key=lambda place: len(sample.histories[place]) < _LATEST_CLICKS)

    def headlines(rows: Ints, clicked: Ints) -> list[Headline]:
        return [
            Headline(articles[row].title, articles[row].category, row in clicked) for row in rows[rows != PAD]
        ]

    return [
        Example(
            headlines(sample.histories[place][::-1][:_LATEST_CLICKS], (clicked := sample.clicked[place])[:0]),
            headlines(clicked, clicked),
            {result.name: headlines(result.lists[kind][place], clicked) for result in outcome.results},
        )
        for place in places[:_READERS]
    ]


def article_map(catalog: Catalog) -> ArticleMap | None:
    """t-SNE of a seeded sample's sentence embeddings. None for a handful of articles."""
    titled = [
        row for row in range(FIRST_ROW, len(catalog.articles)) if catalog.articles[row].title != UNTITLED
    ]
    if len(titled) < _FEWEST_MAPPED:
        return None
    rows = np.random.default_rng(0).permutation(titled)[:_MAPPED]
    tsne = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, init="random", random_state=0)
    points = tsne.fit_transform(catalog.embeddings(rows)).astype(np.float64).round(2)
    articles = [catalog.articles[row] for row in rows]
    common = Counter(article.category for article in articles if article.category).most_common(
        len(COLOURS) - 1
    )
    legend = {category: colour(number) for number, (category, _) in enumerate(common)}
    inks = [legend.get(article.category, COLOURS[-1]) for article in articles]
    if COLOURS[-1] in inks:
        legend["(others)"] = COLOURS[-1]
    trace = {
        "x": points[:, 0].tolist(),
        "y": points[:, 1].tolist(),
        "mode": "markers",
        "marker": {"color": inks, "size": 7, "opacity": 0.8},
        "hovertext": [f"{plain(each.title[:_HOVER_LENGTH])}<br>{plain(each.category)}" for each in articles],
        "hoverinfo": "text",
    }
    return ArticleMap(chart([trace], {"visible": False}, {"visible": False}, 520), legend, len(rows))
