"""From a click log to a bundle."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from broadsheet.bundle.manifest import FEED, HEADS, SLATE, TEXT_GRAPH, TOKENIZER, Manifest
from broadsheet.bundle.runtime import Device
from broadsheet.bundle.towers import topic_indices
from broadsheet.catalog.table import Catalog
from broadsheet.catalog.topics import canonical_topic
from broadsheet.datasets.log import ClickLog
from broadsheet.embeddings import embed
from broadsheet.errors import BroadsheetError
from broadsheet.metrics.accuracy import accuracy
from broadsheet.signals.live import GROUPS, SIGNALS
from broadsheet.training.examples import Examples, reference_traffic, replay_examples
from broadsheet.training.export import write_bundle
from broadsheet.training.glass import GlassConfig, GlassHead
from broadsheet.training.loop import Articles, Fitted, Schedule, candidates_of, fit
from broadsheet.training.text_model import ENGLISH, MULTILINGUAL, exported_text_model, public_name
from broadsheet.v1.catalog_pb2 import Article

TRAFFIC_SHARES = (1.0, 0.5, 0.15)
FEWEST_EXAMPLES = 20


def train(
    log: ClickLog,
    folder: Path,
    *,
    text_model: str | None = None,
    schedule: Schedule | None = None,
    seed: int = 0,
    device: Device = "cpu",
    text_device: Device = "cpu",
) -> None:
    """Trains `glass` on the log's first split and writes the bundle into an empty folder."""
    text_model = text_model or (ENGLISH if log.language == "en" else MULTILINGUAL)
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    articles = list(log.article_messages())
    topics = sorted({canonical_topic(name) for a in articles for name in (a.category, a.subcategory)} - {""})

    text_folder = exported_text_model(text_model)
    catalog = _catalog_without_vectors(articles)
    replays = [replay_examples(log, catalog, share, rng) for share in TRAFFIC_SHARES]
    if len(replays[0]) < len(HEADS) or min(len(examples.times) for examples in replays[0]) < FEWEST_EXAMPLES:
        raise BroadsheetError(
            f"the log has under {FEWEST_EXAMPLES} impressions with both clicked and unclicked articles; "
            "leave DATA out to get the starter bundle"
        )
    text = embed(articles, text_folder / TEXT_GRAPH, text_folder / TOKENIZER, text_device)
    by_row = Articles(  # the catalogue's row 0 holds no article
        *(
            torch.from_numpy(np.pad(x, ((1, 0), (0, 0)))).to(device)
            for x in (text, topic_indices(topics, articles))
        )
    )

    config, fitted = GlassConfig(text.shape[1], len(topics)), []
    for head, name in enumerate(HEADS):
        examples = [replay[head] for replay in replays]
        initial = _initial_head(config, torch.from_numpy(text), examples[0])
        fitted.append(fit(initial, examples, by_row, schedule or Schedule(), rng, name))

    manifest = Manifest(
        model="glass",
        text_model=public_name(text_model),
        dimensions=config.dimensions,
        topics=topics,
        signals=list(SIGNALS),
        reference_traffic=reference_traffic(log).tolist(),
        reference_signals=[_reference_signals(examples) for examples in replays[0]],
        training={
            "impressions": len(log.splits[0].impressions),
            "seed": seed,
            "feed_epochs": fitted[FEED].epochs,
            "slate_epochs": fitted[SLATE].epochs,
        },
        metrics=_validation_metrics(fitted[SLATE], replays[0][SLATE]),
    )
    write_bundle(folder, [result.head for result in fitted], text_folder, manifest)


def _catalog_without_vectors(articles: Sequence[Article]) -> Catalog:
    catalog = Catalog((0, 0))
    for article in articles:
        catalog.put_article(article)
        catalog.put_vectors(article.id, np.empty(0, np.float32), content_key=1)
    return catalog


def _initial_head(config: GlassConfig, text: torch.Tensor, examples: Examples) -> GlassHead:
    """Starts the projection at the text's principal components, where the score is a cosine similarity."""
    head = GlassHead(config)
    signals = torch.from_numpy(examples.signals[:: len(examples.signals) // 200_000 + 1]).float()
    with torch.no_grad():
        head.article.centre.copy_(text.mean(0))
        components = torch.linalg.eigh(text.T.cov()).eigenvectors.flip(1).T[: config.dimensions]
        head.article.projection.weight[: len(components)] = components
        head.score.signal_mean.copy_(signals.mean(0))
        head.score.signal_spread.copy_(signals.std(0).clamp(min=0.1))
    return head


def _reference_signals(examples: Examples) -> list[float]:
    """The mean candidate, as met by a reader who has never seen it."""
    means = examples.signals.mean(0, dtype=np.float64)
    return [
        0.0 if name in GROUPS["familiarity"] else float(mean)
        for name, mean in zip(SIGNALS, means, strict=True)
    ]


def _validation_metrics(fitted: Fitted, examples: Examples) -> dict[str, float]:
    lists = fitted.validation_lists
    clicked = examples.clicked[candidates_of(examples, lists)]
    return accuracy(fitted.validation_scores, clicked, examples.sizes[lists]).mean().row(0, named=True)
