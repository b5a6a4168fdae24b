"""Writes `glass` as a bundle."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from broadsheet.bundle.manifest import ARTICLE_GRAPH, Manifest, score_graph, seal, user_graph
from broadsheet.readers.profile import HISTORY_LENGTH
from broadsheet.training.export import export_graph
from broadsheet.training.glass.model import GlassHead


class _ArticleTowers(nn.Module):
    def __init__(self, heads: Sequence[GlassHead]) -> None:
        super().__init__()
        self.towers = nn.ModuleList(head.article for head in heads)

    def forward(self, text: Tensor, topics: Tensor) -> Tensor:
        return torch.stack([tower(text, topics) for tower in self.towers], 1)


def write_bundle(folder: Path, heads: Sequence[GlassHead], text_model: Path, manifest: Manifest) -> None:
    """Fills an empty folder. `text_model` is the folder of an exported text model."""
    shutil.copytree(text_model, folder, dirs_exist_ok=True)
    rows, width = 3, manifest.dimensions
    articles = {
        "text": torch.zeros(rows, heads[0].article.projection.in_features),
        "topics": torch.zeros(rows, 2, dtype=torch.int64),
    }
    readers = {"history": torch.zeros(rows, HISTORY_LENGTH, width), "mask": torch.ones(rows, HISTORY_LENGTH)}
    pairs = {
        "users": torch.zeros(rows, width),
        "articles": torch.zeros(rows, width),
        "topic_weights": torch.zeros(rows, 2),
        "signals": torch.zeros(rows, len(manifest.signals)),
    }
    export_graph(_ArticleTowers(heads), articles, ["vectors"], folder / ARTICLE_GRAPH)
    for index, head in enumerate(heads):
        export_graph(head.user, readers, ["vector", "weights", "values"], folder / user_graph(index))
        export_graph(head.score, pairs, ["score", "topic_terms", "live_term"], folder / score_graph(index))
    seal(folder, manifest)
