"""Attention, and the encoders of a text's words."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

DROPOUT = 0.2
QUERY_SIZE = 200
HEADS, HEAD_SIZE = 16, 16
FILTERS, WINDOW = 400, 3

_TEXTS_PER_GROUP = 200


class Words(NamedTuple):
    """Some texts, so arranged that each distinct word is projected once and little padding is computed."""

    distinct: Tensor  # word ids; the first is the padding
    groups: list[Tensor]  # texts of like length [texts, words], as places in `distinct`
    order: Tensor | None = None  # of the texts among the groups' rows

    @classmethod
    def packed(cls, ids: np.ndarray, device: torch.device) -> "Words":
        """`ids` is [texts, words], padded at the end. A GPU is quicker with one group."""
        present = np.zeros(ids.max() + 1, np.bool_)
        present[ids] = present[0] = True
        places, lengths = (present.cumsum() - 1)[ids], np.count_nonzero(ids, 1)
        order = lengths.argsort(kind="stable")
        parts = np.array_split(order, len(ids) // _TEXTS_PER_GROUP + 1 if device.type == "cpu" else 1)
        groups = [places[part, : max(lengths[part[-1]], 1)] for part in parts]
        distinct, inverse, *tensors = (
            to_device(x, device) for x in (np.flatnonzero(present), order.argsort(), *groups)
        )
        return cls(distinct, tensors, inverse)

    @classmethod
    def plain(cls, ids: Tensor) -> "Words":
        """As an exported graph has them."""
        places = torch.ones_like(ids).flatten().cumsum(0).view_as(ids) * (ids > 0)
        return cls(functional.pad(ids.flatten(), (1, 0)), [places])


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


class AdditiveAttention(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.logit = nn.Sequential(
            nn.Linear(size, QUERY_SIZE), nn.Tanh(), nn.Linear(QUERY_SIZE, 1, bias=False)
        )

    def weights(self, values: Tensor) -> Tensor:
        """Not yet normalised. The tanh bounds them."""
        weights: Tensor = self.logit(values).squeeze(-1).exp()
        return weights

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        """[n, items, size] -> [n, size]; zeros where the mask leaves nothing."""
        weights = self.weights(values) * mask
        return ((weights / weights.sum(1, keepdim=True).clamp(min=1e-20)).unsqueeze(1) @ values).squeeze(1)


def self_attention(projected: Tensor, mask: Tensor) -> Tensor:
    """Queries, keys and values [n or 1, items, 3 × size] -> [n, items, size].

    For so few items this is twice as quick as torch's fused kernel, and many masks share one exponential.
    """
    queries, keys, values = (
        projected.unflatten(-1, (3, HEADS, HEAD_SIZE)).permute(2, 0, 3, 1, 4).contiguous().unbind(0)
    )
    logits = queries @ keys.mT * HEAD_SIZE**-0.5
    weights = functional.hardtanh(logits, -30, 30).exp() * mask[:, None, None].to(keys.dtype)
    mixed: Tensor = weights @ values / weights.sum(-1, keepdim=True).clamp(min=1e-20)
    return mixed.transpose(1, 2).flatten(2)


def dropout(values: Tensor, training: bool) -> Tensor:
    """Torch's own draws a number for each value, which on a CPU takes longer than the layer before it."""
    if not training or values.is_cuda:
        return functional.dropout(values, DROPOUT, training)
    noise = torch.empty(values.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
    kept = noise[: values.numel()].view(values.shape) >= round(256 * DROPOUT)
    return values * kept.to(values.dtype).div_(1 - DROPOUT)


class TextEncoder(nn.Module):
    """Self-attention or a convolution over the words, then additive attention.

    Either begins with a linear map of each word alone, which is made once for each distinct word of a batch.
    So the dropout of a word's vector is the same wherever it stands in that batch.
    """

    def __init__(self, embedding: nn.Embedding, *, convolves: bool) -> None:
        super().__init__()
        self.size = FILTERS if convolves else HEADS * HEAD_SIZE
        self.embedding = embedding
        self.projection = nn.Linear(
            embedding.embedding_dim, (WINDOW if convolves else 3) * self.size, bias=False
        )
        self.bias = nn.Parameter(torch.zeros(self.size)) if convolves else None
        self.attention = AdditiveAttention(self.size)

    def forward(self, texts: Words | Tensor) -> Tensor:
        words = Words.plain(texts) if isinstance(texts, Tensor) else texts
        table = self.projection(dropout(self.embedding(words.distinct), self.training))
        # One lookup for all groups, since each lookup's gradient is as large as the table.
        if self.bias is None:
            looked_up = functional.embedding(
                torch.cat([places.flatten() for places in words.groups]), table, 0
            )
        else:
            looked_up = (self._convolve(table, words.groups) + self.bias.to(table.dtype)).relu()
        parts = (
            looked_up.split([places.numel() for places in words.groups])
            if words.order is not None
            else [looked_up]
        )
        vectors = torch.cat([self._pool(*group) for group in zip(parts, words.groups, strict=True)])
        return vectors if words.order is None else vectors.index_select(0, words.order)

    def _convolve(self, table: Tensor, groups: list[Tensor]) -> Tensor:
        """`table` holds each word's effect at each place of the window."""
        padded = [functional.pad(places, (1, 1)) * WINDOW for places in groups]
        windows = [torch.stack((each[:, :-2], each[:, 1:-1] + 1, each[:, 2:] + 2), -1) for each in padded]
        rows, taps = torch.cat([each.flatten(0, 1) for each in windows]), table.view(-1, self.size)
        if self.training:  # the bag spares the copies, but does not export
            return functional.embedding_bag(rows, taps, mode="sum")
        return functional.embedding(rows, taps).sum(1)

    def _pool(self, looked_up: Tensor, places: Tensor) -> Tensor:
        states, mask = looked_up.view(*places.shape, looked_up.shape[1]), (places > 0).to(looked_up.dtype)
        if self.bias is None:
            states = self_attention(states, mask)
        pooled: Tensor = self.attention(dropout(states, self.training), mask)
        return pooled
