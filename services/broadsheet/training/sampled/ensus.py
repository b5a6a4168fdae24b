"""ENSUS, as in Gjelstad and Fålun's thesis, section 6.2: <q, p>, where q is a network over the clicks and
the article's id, and p an LSTM over the reader's topic profile and then the article's topics.

It is no two-tower model. Its "user vector" is the part of q and p that does not depend on the article.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from broadsheet.readers.profile import HISTORY_LENGTH
from broadsheet.training.sampled.ranker import Ranker, Sizes

SIZE = 20
HIDDEN = 64

_FORGOTTEN = 0.5  # of the ids in training, which is how the vector of unseen articles is learned


class IdsAndTopics(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.identity = nn.Embedding(sizes.articles, SIZE)
        self.topics = nn.Embedding(sizes.topics, SIZE, padding_idx=0)
        self.identity.weight.data *= 0.05

    def forward(self, identity: Tensor, topics: Tensor) -> Tensor:
        """[articles, 3 × SIZE]."""
        if self.training:
            identity = identity * (torch.rand(identity.shape, device=identity.device) >= _FORGOTTEN)
        return torch.cat((self.identity(identity), self.topics(topics).flatten(1)), 1)


class _Reader(nn.Module):
    def __init__(self, topics: nn.Embedding, lstm: nn.LSTMCell) -> None:
        super().__init__()
        self.topics, self.lstm = topics, lstm
        self.clicks = nn.Linear(HISTORY_LENGTH * SIZE, HIDDEN)

    def forward(self, history: Tensor, mask: Tensor, profile: Tensor) -> tuple[Tensor]:
        clicks = functional.dropout((history[..., :SIZE] * mask.unsqueeze(-1)).flatten(1), 0.5, self.training)
        state = (mask.new_zeros(mask.shape[0], HIDDEN),) * 2
        for topic in self.topics(profile).unbind(1)[::-1]:  # the leading topic last, nearest to the article's
            state = self.lstm(topic, state)
        return (torch.cat((self.clicks(clicks), *state), 1),)


class _Predictor(nn.Module):
    def __init__(self, lstm: nn.LSTMCell) -> None:
        super().__init__()
        self.lstm = lstm
        self.identity = nn.Linear(SIZE, HIDDEN, bias=False)
        self.layers = nn.Sequential(nn.ReLU(), nn.Dropout(0.2), nn.Linear(HIDDEN, HIDDEN), nn.ReLU())
        nn.init.constant_(self.layers[2].bias, 0.3)  # type: ignore[arg-type]

    def forward(self, users: Tensor, articles: Tensor) -> Tensor:
        clicks, hidden, cell = users.split([HIDDEN] * 3, 1)
        identity, *topics = articles.split([SIZE] * 3, 1)
        for topic in topics:
            hidden, cell = self.lstm(topic, (hidden, cell))
        scores: Tensor = (self.layers(clicks + self.identity(identity)) * hidden).sum(1)
        return scores


class Ensus(Ranker):
    article_inputs = ("identity", "topics")
    learning_rate = 3e-3
    pointwise = True

    def __init__(self, sizes: Sizes) -> None:
        article, lstm = IdsAndTopics(sizes), nn.LSTMCell(SIZE, HIDDEN)
        super().__init__(article, _Reader(article.topics, lstm), _Predictor(lstm))

    def user_inputs(self, users: Tensor, profile: Tensor) -> dict[str, Tensor]:
        return {"profile": profile}
