"""The training loop of every model: seeded, stopping early on the latest period, and resumable."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from math import inf
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from broadsheet.arrays import key_of
from broadsheet.bundle.runtime import Device
from broadsheet.errors import BroadsheetError
from broadsheet.progress import console, track
from broadsheet.training.allocator import tune_memory

Module = TypeVar("Module", bound=nn.Module)
Learned = TypeVar("Learned", bound=nn.Module, contravariant=True)


@dataclass(frozen=True)
class Run:
    max_epochs: int = 16
    seed: int = 0
    device: Device = "cpu"
    checkpoints: Path | None = None  # a folder for this run alone; it goes on from what is there


@dataclass
class Validation:
    loss: float = inf
    metrics: dict[str, float] = field(default_factory=dict)


class Task(Protocol[Learned]):
    """A model's examples and loss. The latest examples are held out unless `whole`."""

    name: str
    patience: int  # epochs without gain
    refits: bool  # trains again on the whole log for the best number of epochs, or keeps the best epoch
    averaged_steps: int  # over which the weights are averaged, or 0

    def optimizers(self, model: Learned) -> Sequence[Optimizer]: ...

    def batches(self, rng: np.random.Generator, whole: bool) -> Sequence[Any]: ...

    def loss(self, model: Learned, batch: Any) -> Tensor: ...

    def validate(self, model: Learned) -> Validation: ...


@dataclass(frozen=True)
class Fitted(Generic[Module]):
    model: Module
    epochs: int
    metrics: dict[str, float]  # from before the held-out period was trained on


def fit(task: Task[Module], initial: Module, run: Run) -> Fitted[Module]:
    search = Learner(task, initial, run, whole=False)
    while search.epoch < run.max_epochs and search.epoch - search.best_epoch < task.patience:
        search.train_epoch()
    if not search.best_epoch:
        raise BroadsheetError(f"{task.name} did not learn: its loss is not a number")
    if task.refits:
        final = Learner(task, initial, run, whole=True)
        while final.epoch < search.best_epoch:
            final.train_epoch()
        model = final.result
    else:
        (model := search.result).load_state_dict(search.best_weights)
    return Fitted(model.cpu().eval(), search.best_epoch, search.best.metrics)


class Learner(Generic[Module]):
    """Each epoch draws from a generator of its own, so a resumed run ends as an unbroken one would."""

    def __init__(self, task: Task[Module], initial: Module, run: Run, *, whole: bool) -> None:
        tune_memory()
        self._task, self._run, self._whole = task, run, whole
        self._model = self.result = copy.deepcopy(initial).to(run.device)
        self._optimizers = task.optimizers(self._model)
        self._average = None
        if task.averaged_steps:
            self._average = AveragedModel(
                self._model, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / task.averaged_steps)
            )
            self.result = self._average.module  # type: ignore[assignment]
        self._parts: list[Any] = [self._model, *self._optimizers, *filter(None, [self._average])]
        self.epoch = self.best_epoch = 0
        self.best, self.best_weights = Validation(), dict[str, Tensor]()
        self._path = run.checkpoints and run.checkpoints / f"{task.name}{', whole' * whole}.pt"
        if self._path and self._path.is_file():
            self._resume(self._path)

    def train_epoch(self) -> None:
        self.epoch += 1
        rng = np.random.default_rng(
            [self._run.seed, key_of(self._task.name) % 2**32, self._whole, self.epoch]
        )
        torch.manual_seed(int(rng.integers(2**32)))
        self._model.train()
        label = f"Training {self._task.name}{' on the whole log' * self._whole}, epoch {self.epoch}"
        for batch in track(self._task.batches(rng, self._whole), label):
            self.step(batch)
        if not self._whole:
            with torch.no_grad():
                validation = self._task.validate(self.result.eval())
            if validation.loss < self.best.loss:
                self.best, self.best_epoch = validation, self.epoch
                self.best_weights = {} if self._task.refits else copy.deepcopy(self.result.state_dict())
        if self._path:
            parts = [part.state_dict() for part in self._parts]
            state = (
                self.epoch,
                self.best_epoch,
                asdict(self.best),
                self.best_weights,
                parts,
                torch.get_rng_state(),
            )
            torch.save(state, partial := self._path.with_suffix(".partial"))
            partial.replace(self._path)

    def step(self, batch: Any) -> None:
        self._model.zero_grad()
        self._task.loss(self._model, batch).backward()
        for optimizer in self._optimizers:
            optimizer.step()
        if self._average:
            self._average.update_parameters(self._model)

    def _resume(self, path: Path) -> None:
        try:
            state = torch.load(path, map_location=self._run.device, weights_only=True)
            self.epoch, self.best_epoch, best, self.best_weights, parts, generator = state
            for part, saved in zip(self._parts, parts, strict=True):
                part.load_state_dict(saved)
            torch.set_rng_state(generator.cpu())  # the next model's first weights are drawn from it
        except Exception as error:  # torch raises many kinds for a damaged file
            raise BroadsheetError(
                f"{path} cannot be resumed from; delete its folder to start again"
            ) from error
        self.best = Validation(**best)
        console.print(f"Resuming {self._task.name} after epoch {self.epoch}")
