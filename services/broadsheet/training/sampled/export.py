"""Writes a model of the theses as the graphs of a bundle."""

from pathlib import Path

import torch
from torch import Tensor, nn

from broadsheet.bundle.manifest import ARTICLE_GRAPH, FEED, score_graph, user_graph
from broadsheet.bundle.words import WORDS_READ
from broadsheet.readers.profile import HISTORY_LENGTH
from broadsheet.training.export import export_graph
from broadsheet.training.sampled.clicks import PROFILE_SIZE
from broadsheet.training.sampled.ranker import Ranker

_ROWS = 3


class _OneHead(nn.Module):
    def __init__(self, tower: nn.Module) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, first: Tensor, second: Tensor | None = None, third: Tensor | None = None) -> Tensor:
        vectors: Tensor = self.tower(*(each for each in (first, second, third) if each is not None))
        return vectors.unsqueeze(1)


@torch.no_grad()
def write_graphs(folder: Path, model: Ranker) -> int:
    """Returns the article vectors' dimensions."""
    shapes = {"title": (_ROWS, 7), "summary": (_ROWS, 9), "topics": (_ROWS, 2), "identity": (_ROWS,)}
    articles = {name: torch.zeros(shapes[name], dtype=torch.int64) for name in model.article_inputs}
    export_graph(
        _OneHead(model.article), articles, ["vectors"], folder / ARTICLE_GRAPH, dict.fromkeys(WORDS_READ, 2)
    )
    vectors = model.article(*articles.values())

    # One history, with any number of masks.
    readers = {
        "history": torch.zeros(1, HISTORY_LENGTH, vectors.shape[1]),
        "mask": torch.ones(_ROWS, HISTORY_LENGTH),
    }
    readers |= model.user_inputs(
        torch.zeros(_ROWS, dtype=torch.int64), torch.zeros(_ROWS, PROFILE_SIZE, dtype=torch.int64)
    )
    export_graph(model.user, readers, model.user_outputs, folder / user_graph(FEED), {"history": 0})

    pairs = {"users": model.user(*readers.values())[0], "articles": vectors}
    export_graph(model.score, pairs, ["score"], folder / score_graph(FEED))
    return int(vectors.shape[1])
