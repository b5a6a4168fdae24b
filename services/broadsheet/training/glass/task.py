"""What one head of `glass` learns from: a softmax over each list of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from broadsheet.arrays import Ints
from broadsheet.metrics.accuracy import accuracy
from broadsheet.training.glass.examples import Examples
from broadsheet.training.glass.model import GlassHead
from broadsheet.training.loop import Validation

BATCH_SIZE = 128
LEARNING_RATE = 3e-3
TEXT_LEARNING_RATE = 1e-4  # for the towers' vectors, which have the most room to memorise
WEIGHT_DECAY = 0.3
THINNED_SHARE = 0.25  # of the batches
VALIDATION_SHARE = 0.15

Batch = tuple[Examples, Ints]


@dataclass(frozen=True)
class Articles:
    """The article tower's inputs, by catalogue row."""

    text: Tensor
    topics: Tensor


class HeadTask:
    """`replays` are the same log at full traffic and then at thinner ones; the batches take turns at them."""

    patience = 3
    refits = True

    def __init__(self, name: str, replays: Sequence[Examples], articles: Articles) -> None:
        self.name = f"the {name} head"
        self.averaged_steps = max(len(replays[0].times) // BATCH_SIZE, 1)  # an epoch
        self._replays = replays
        self._articles = articles
        self._cut = replays[0].times[int(len(replays[0].times) * (1 - VALIDATION_SHARE))]

    def optimizers(self, model: GlassHead) -> Sequence[Optimizer]:
        vectors = [*model.article.parameters(), *(p for p in model.user.parameters() if p.ndim)]
        groups: list[dict[str, Any]] = [
            {"params": vectors, "lr": TEXT_LEARNING_RATE},
            {"params": [*(p for p in model.user.parameters() if not p.ndim), *model.score.parameters()]},
        ]
        return [torch.optim.AdamW(groups, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)]

    def batches(self, rng: np.random.Generator, whole: bool) -> list[Batch]:
        replays, steps = self._replays, self.averaged_steps
        turns = np.where(rng.random(steps) >= THINNED_SHARE, 0, rng.integers(1, len(replays), size=steps))
        orders = [rng.permutation(np.flatnonzero((each.times < self._cut) | whole)) for each in replays]
        batches = [
            (replays[turn], orders[turn][step * BATCH_SIZE :][:BATCH_SIZE]) for step, turn in enumerate(turns)
        ]
        return [batch for batch in batches if len(batch[1])]

    def loss(self, model: GlassHead, batch: Batch) -> Tensor:
        return _loss(model, *batch, self._articles)[0].mean()

    def validate(self, model: GlassHead) -> Validation:
        full = self._replays[0]
        lists = np.flatnonzero(full.times >= self._cut)
        parts = [_loss(model, full, lists[i : i + 512], self._articles) for i in range(0, len(lists), 512)]
        losses, scores = (torch.cat(part) for part in zip(*parts, strict=True))
        metrics = accuracy(scores.cpu().numpy(), full.clicked[_candidates_of(full, lists)], full.sizes[lists])
        return Validation(losses.mean().item(), metrics.mean().row(0, named=True))


def _candidates_of(examples: Examples, lists: Ints) -> Ints:
    """Where the candidates of `lists` stand in the concatenated arrays."""
    sizes = examples.sizes[lists]
    shifts = examples.sizes.cumsum()[lists] - sizes.cumsum()
    places: Ints = np.arange(sizes.sum()) + shifts.repeat(sizes)
    return places


def _loss(head: GlassHead, examples: Examples, lists: Ints, articles: Articles) -> tuple[Tensor, Tensor]:
    """The negative log-probability of each click, and every candidate's score."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(articles.text.device)

    at = _candidates_of(examples, lists)
    owners = tensor(np.arange(len(lists)).repeat(examples.sizes[lists]))
    histories = examples.histories[lists]
    # Each distinct article goes through the tower once per batch.
    rows, places = np.unique(np.concatenate((histories.ravel(), examples.rows[at])), return_inverse=True)
    vectors = head.article(articles.text[tensor(rows)], articles.topics[tensor(rows)])
    history = vectors.index_select(0, tensor(places[: histories.size])).view(*histories.shape, -1)
    users, _, _ = head.user(history, tensor(histories != 0).float())
    affinity = (
        (users @ vectors.T).view(-1).index_select(0, owners * len(rows) + tensor(places[histories.size :]))
    )
    scores, _, _ = head.score.from_affinity(
        affinity, tensor(examples.topic_weights[at]).float(), tensor(examples.signals[at]).float()
    )
    logits = scores + tensor(examples.corrections[at])
    peaks = logits.new_zeros(len(lists)).scatter_reduce(
        0, owners, logits.detach(), "amax", include_self=False
    )
    logits = logits - peaks[owners]
    log_totals = logits.new_zeros(len(lists)).index_add(0, owners, logits.exp()).log()
    clicked = tensor(examples.clicked[at])
    return log_totals[owners[clicked]] - logits[clicked], scores
