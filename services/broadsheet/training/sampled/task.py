"""What these models learn from: each click against negatives from its own impression."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from broadsheet.arrays import Ints
from broadsheet.training.loop import Validation
from broadsheet.training.sampled.clicks import Clicks
from broadsheet.training.sampled.ranker import Batch, Ranker, make_batch

BATCH_SIZE = 64
NEGATIVES = 4
VALIDATION_SHARE = 0.1

_STRANGER_SHARE = 0.03  # of the clicks are learned as if by a reader without history
_VALIDATED_CLICKS, _VALIDATED_NEGATIVES = 20_000, 20
# Where a CPU has it, products take a fifth of the time. Weights, validation and serving stay in float32.
_HAS_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))

Draw = tuple[Ints, int]  # the clicks, and a seed for their negatives


class ClickTask:
    patience = 3
    refits = False  # an epoch is dear, and the held-out period is short
    averaged_steps = 0

    def __init__(self, name: str, clicks: Clicks, features: dict[str, np.ndarray]) -> None:
        self.name = name
        self._clicks = clicks
        self._features = features
        self._cut = int(len(clicks.rows) * (1 - VALIDATION_SHARE))

    def optimizers(self, model: Ranker) -> Sequence[Optimizer]:
        sparse = [part.weight for part in model.modules() if isinstance(part, nn.Embedding) and part.sparse]
        dense = [each for each in model.parameters() if not any(each is other for other in sparse)]
        adam = torch.optim.Adam(dense, model.learning_rate, fused=True)
        return [adam, torch.optim.SparseAdam(sparse, model.learning_rate)] if sparse else [adam]

    def batches(self, rng: np.random.Generator, whole: bool) -> list[Draw]:
        order = rng.permutation(len(self._clicks.rows) if whole else self._cut)
        return [
            (order[i : i + BATCH_SIZE], int(rng.integers(2**32))) for i in range(0, len(order), BATCH_SIZE)
        ]

    def loss(self, model: Ranker, batch: Draw) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16 and bool(model.word_size)):
            return model.loss(self._batch(model, batch, NEGATIVES, _STRANGER_SHARE))

    def validate(self, model: Ranker) -> Validation:
        """By AUC, since the loss grows with overconfidence while the order still gains."""
        held_out = np.arange(self._cut, len(self._clicks.rows))
        held_out = held_out[:: len(held_out) // _VALIDATED_CLICKS + 1]
        draws = [(held_out[i : i + BATCH_SIZE], i) for i in range(0, len(held_out), BATCH_SIZE)]
        scores = torch.cat([model(self._batch(model, draw, _VALIDATED_NEGATIVES, 0))[0] for draw in draws])
        margins = scores[:, :1] - scores[:, 1:]
        auc = (margins.sign().mean().item() + 1) / 2 if margins.isfinite().all() else np.nan
        return Validation(1 - auc, {"auc": auc})

    def _batch(self, model: Ranker, draw: Draw, negatives: int, stranger_share: float) -> Batch:
        at, rng = draw[0], np.random.default_rng(draw[1])
        readers = self._clicks.readers.take(self._clicks.impressions[at])
        strangers = rng.random(len(at)) < stranger_share
        readers.numbers[strangers] = readers.histories[strangers] = readers.profiles[strangers] = 0
        candidates = self._clicks.candidates(at, negatives, rng)
        return make_batch(self._features, readers, candidates, next(model.parameters()).device)
