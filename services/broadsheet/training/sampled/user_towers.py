"""The user towers of NRMS, NAML, TANR and LSTUR.

Each takes histories [readers, 50, size] with masks [readers, 50], or one history with many masks, as
explanations need. Each learns a vector for a reader with no clicks.
"""

import torch
from torch import Tensor, nn

from broadsheet.readers.profile import HISTORY_LENGTH
from broadsheet.training.sampled.layers import AdditiveAttention, dropout, self_attention


class SelfAttentiveUser(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.projection = nn.Linear(size, 3 * size, bias=False)
        self.attention = AdditiveAttention(size)
        self.stranger = nn.Parameter(torch.zeros(size))

    def forward(self, history: Tensor, mask: Tensor) -> tuple[Tensor]:
        states = self_attention(self.projection(history), mask)
        pooled = self.attention(dropout(states, self.training), mask)
        return (pooled + self.stranger * (1 - mask.amax(1, keepdim=True)),)


class PoolingUser(nn.Module):
    """Gives its weights and values too, for the closed-form Shapley values. The stranger's vector stands
    where `glass` has its prior, with a weight that any click drowns."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.attention = AdditiveAttention(size)
        self.stranger = nn.Parameter(torch.zeros(size))

    def forward(self, history: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weights = self.attention.weights(history) * mask
        least = (weights + (1 - mask) * weights.amax(1, keepdim=True).clamp(min=1)).amin(1, keepdim=True)
        weights = torch.cat((1e-6 * least.detach(), weights), 1)
        weights = weights / weights.sum(1, keepdim=True)
        values = torch.cat((self.stranger.expand(history.shape[0], 1, -1), history), 1)
        return (weights.unsqueeze(1) @ values).squeeze(1), weights, values


class RecurrentUser(nn.Module):
    """A GRU over the clicks, beside the reader's long-term vector. The GRU is written out, so that it can
    pass over a masked click and project the history once for all masks."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.from_click = nn.Linear(size, 3 * size // 2)
        self.from_state = nn.Linear(size // 2, 3 * size // 2)
        self.stranger = nn.Parameter(torch.zeros(size // 2))

    def forward(self, history: Tensor, mask: Tensor, long_term: Tensor) -> tuple[Tensor]:
        state, size = self.stranger.expand(mask.shape[0], -1), self.stranger.shape[0]
        clicks, present = self.from_click(history).unbind(1), mask.unsqueeze(-1).unbind(1)
        for step in range(HISTORY_LENGTH):
            (gates, new), (own_gates, own) = (
                x.split([2 * size, size], 1) for x in (clicks[step], self.from_state(state))
            )
            reset, update = (gates + own_gates).sigmoid().split([size, size], 1)
            state = state + present[step] * update * ((new + reset * own).tanh() - state)
        return (torch.cat((state, long_term), 1),)
