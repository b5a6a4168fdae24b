"""Teaches the article tower which articles have the same readers.

Histories hold many times the clicks that impressions do, and the towers have the most to learn.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from broadsheet.arrays import Ints
from broadsheet.training.glass.model import ArticleTower
from broadsheet.training.glass.task import Articles
from broadsheet.training.loop import Run, Validation, fit

_READERS, _KNOWN, _SOUGHT = 128, 12, 4  # in a batch; of each, clicks to go by and clicks to find
_STEPS, _EPOCHS = 150, 4
_SHARPNESS = 8.0
_FEWEST_READERS = 100


def pretrain(tower: ArticleTower, histories: pl.Series, articles: Articles, run: Run) -> ArticleTower:
    histories = histories.filter(histories.list.len() > 1)
    if len(histories) < _FEWEST_READERS:
        return tower
    return fit(
        _SameReader(histories, articles), tower, replace(run, max_epochs=min(run.max_epochs, _EPOCHS))
    ).model


class _SameReader:
    """From some of a reader's clicks, pick their others out of the batch's."""

    name = "the article tower"
    patience = 1
    refits = False
    averaged_steps = 0

    def __init__(self, histories: pl.Series, articles: Articles) -> None:
        self._rows = histories.explode().to_numpy().astype(np.int64) + 1
        self._lengths = histories.list.len().to_numpy().astype(np.int64)
        self._starts = self._lengths.cumsum() - self._lengths
        self._articles = articles
        self._held_out = np.arange(len(histories)) % 10 == 0

    def optimizers(self, model: ArticleTower) -> Sequence[Optimizer]:
        return [torch.optim.AdamW(model.parameters(), 5e-4, weight_decay=0.1, fused=True)]

    def batches(self, rng: np.random.Generator, whole: bool) -> list[Ints]:
        return list(self._draw(rng, _STEPS, ~self._held_out))

    def loss(self, model: ArticleTower, batch: Ints) -> Tensor:
        rows = torch.from_numpy(batch).to(self._articles.text.device)
        vectors = model(self._articles.text[rows.ravel()], self._articles.topics[rows.ravel()])
        known, sought = vectors.view(*rows.shape, -1).split([_KNOWN, _SOUGHT], 1)
        others = (rows[:, None, :_KNOWN] != rows[:, _KNOWN:, None]).float()  # lest a click find itself
        queries = others @ known / others.sum(2, keepdim=True).clamp(min=1)
        logits = _SHARPNESS * queries.flatten(0, 1) @ sought.flatten(0, 1).T
        return functional.cross_entropy(logits, torch.arange(len(logits), device=rows.device))

    def validate(self, model: ArticleTower) -> Validation:
        batches = self._draw(np.random.default_rng(0), 20, self._held_out)
        return Validation(float(np.mean([self.loss(model, batch).item() for batch in batches])))

    def _draw(self, rng: np.random.Generator, count: int, among: np.ndarray) -> Ints:
        weights = np.sqrt(np.minimum(self._lengths, 100)) * among
        readers = rng.choice(len(weights), (count, _READERS, 1), p=weights / weights.sum())
        rows: Ints = self._rows[
            self._starts[readers]
            + rng.integers(self._lengths[readers], size=(count, _READERS, _KNOWN + _SOUGHT))
        ]
        return rows
