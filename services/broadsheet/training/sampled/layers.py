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

_TEXTS_PER_GROUP = 384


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
    """Queries, keys and values [n, items, 3 × size] -> [n, items, size]."""
    queries, keys, values = projected.unflatten(-1, (3, HEADS, HEAD_SIZE)).permute(2, 0, 3, 1, 4).unbind(0)
    hidden = (mask[:, None, None] - 1) * 1e4
    return functional.scaled_dot_product_attention(queries, keys, values, hidden).transpose(1, 2).flatten(2)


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
        table = self.projection(functional.dropout(self.embedding(words.distinct), DROPOUT, self.training))
        vectors = torch.cat([self._pool(table, places) for places in words.groups])
        return vectors if words.order is None else vectors.index_select(0, words.order)

    def _pool(self, table: Tensor, places: Tensor) -> Tensor:
        mask = (places > 0).float()
        if self.bias is None:
            states = self_attention(functional.embedding(places, table), mask)
        else:
            padded, taps = functional.pad(places, (1, 1)) * WINDOW, table.view(-1, self.size)
            before, here, after = padded[:, :-2], padded[:, 1:-1] + 1, padded[:, 2:] + 2
            windows = torch.stack((before, here, after), -1)
            states = (_summed_rows(taps, windows, self.training) + self.bias).relu()
        pooled: Tensor = self.attention(functional.dropout(states, DROPOUT, self.training), mask)
        return pooled


def _summed_rows(table: Tensor, rows: Tensor, training: bool) -> Tensor:
    """The bag spares training the copies, but does not export."""
    if training:
        return functional.embedding_bag(rows.flatten(0, 1), table, mode="sum").view(*rows.shape[:2], -1)
    return functional.embedding(rows, table).sum(2)
