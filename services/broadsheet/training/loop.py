"""Fits one head: softmax over each list of candidates, with early stopping on the latest period."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from broadsheet.arrays import Floats, Ints
from broadsheet.progress import track
from broadsheet.training.examples import Examples
from broadsheet.training.glass import GlassHead


@dataclass(frozen=True)
class Schedule:
    max_epochs: int = 16
    patience: int = 3
    batch_size: int = 128
    learning_rate: float = 3e-3
    text_learning_rate: float = 2e-4  # for the towers' vectors, which have the most room to memorise
    weight_decay: float = 0.3
    thinned_share: float = 0.25  # of the batches
    validation_share: float = 0.15


@dataclass(frozen=True)
class Articles:
    """The article tower's inputs, by catalogue row."""

    text: Tensor
    topics: Tensor


@dataclass(frozen=True)
class Fitted:
    head: GlassHead
    epochs: int
    validation_lists: Ints
    validation_scores: Floats  # from before the validation period was trained on


def fit(
    initial: GlassHead,
    replays: Sequence[Examples],
    articles: Articles,
    schedule: Schedule,
    rng: np.random.Generator,
    name: str,
) -> Fitted:
    """Finds the best number of epochs on the latest period, then trains that long on the whole log.

    `replays` are the same log at full traffic and then at thinner ones; the epochs take turns at them.
    """
    full = replays[0]
    cut = full.times[int(len(full.times) * (1 - schedule.validation_share))]
    held_out = np.flatnonzero(full.times >= cut)
    best_loss, best_epochs, best_scores = np.inf, 1, np.empty(0, np.float32)
    heads = _epochs(initial, replays, articles, schedule, rng, until=cut)
    for epoch in track(range(1, schedule.max_epochs + 1), f"Validating the {name} head"):
        loss, scores = _validate(next(heads), full, held_out, articles)
        if loss < best_loss:
            best_loss, best_epochs, best_scores = loss, epoch, scores
        elif epoch - best_epochs >= schedule.patience:
            break
    heads = _epochs(initial, replays, articles, schedule, rng, until=np.inf)
    for _ in track(range(best_epochs), f"Training the {name} head for {best_epochs} epochs"):
        head = next(heads)
    return Fitted(head.cpu(), best_epochs, held_out, best_scores)


def candidates_of(examples: Examples, lists: Ints) -> Ints:
    """Where the candidates of `lists` stand in the concatenated arrays."""
    sizes = examples.sizes[lists]
    shifts = examples.sizes.cumsum()[lists] - sizes.cumsum()
    places: Ints = np.arange(sizes.sum()) + shifts.repeat(sizes)
    return places


def _epochs(
    initial: GlassHead,
    replays: Sequence[Examples],
    articles: Articles,
    schedule: Schedule,
    rng: np.random.Generator,
    until: float,
) -> Iterator[GlassHead]:
    """Yields a moving average of the weights after each epoch."""
    head = copy.deepcopy(initial).to(articles.text.device).train()
    vectors = [*head.article.parameters(), *(p for p in head.user.parameters() if p.ndim)]
    groups: list[dict[str, Any]] = [
        {"params": vectors, "lr": schedule.text_learning_rate},
        {"params": [*(p for p in head.user.parameters() if not p.ndim), *head.score.parameters()]},
    ]
    optimizer = torch.optim.AdamW(
        groups, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    steps = max(len(replays[0].times) // schedule.batch_size, 1)
    average = AveragedModel(head, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / steps)).eval()
    while True:
        turns = np.where(
            rng.random(steps) >= schedule.thinned_share, 0, rng.integers(1, len(replays), size=steps)
        )
        orders = [rng.permutation(np.flatnonzero(examples.times < until)) for examples in replays]
        for step, turn in enumerate(turns):
            if len(lists := orders[turn][step * schedule.batch_size : (step + 1) * schedule.batch_size]):
                loss, _ = _loss(head, replays[turn], lists, articles)
                optimizer.zero_grad()
                loss.mean().backward()
                optimizer.step()
                average.update_parameters(head)
        assert isinstance(average.module, GlassHead)
        yield average.module


@torch.no_grad()
def _validate(head: GlassHead, examples: Examples, lists: Ints, articles: Articles) -> tuple[float, Floats]:
    batches = [_loss(head, examples, lists[i : i + 512], articles) for i in range(0, len(lists), 512)]
    losses, scores = (torch.cat(parts) for parts in zip(*batches, strict=True))
    return losses.mean().item(), scores.cpu().numpy()


def _loss(head: GlassHead, examples: Examples, lists: Ints, articles: Articles) -> tuple[Tensor, Tensor]:
    """The negative log-probability of each click, and every candidate's score."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(articles.text.device)

    at = candidates_of(examples, lists)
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
