"""NCF, NeuMF and Wide & Deep, for evaluation only, with ENSUS's 20-dimensional embeddings."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from broadsheet.training.sampled.clicks import PROFILE_SIZE
from broadsheet.training.sampled.ensus import HIDDEN, SIZE, IdsAndTopics
from broadsheet.training.sampled.ranker import Ranker, Sizes


def _network(inputs: int) -> nn.Module:
    hidden = (
        nn.Linear(inputs, HIDDEN),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(HIDDEN, HIDDEN // 2),
        nn.ReLU(),
    )
    return nn.Sequential(*hidden, nn.Linear(HIDDEN // 2, 1), nn.Flatten(0))


class _Ids(nn.Embedding):
    """Id 0 stands for those that training has not seen, so training puts it for some that it has."""

    def __init__(self, count: int, size: int) -> None:
        super().__init__(count, size)
        self.weight.data *= 0.1

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(
            ids * (torch.rand(ids.shape, device=ids.device) >= 0.2) if self.training else ids
        )


class _Given(nn.Module):
    def forward(self, history: Tensor, mask: Tensor, vector: Tensor) -> tuple[Tensor]:
        return (vector,)


class _Baseline(Ranker):
    article_inputs: ClassVar[tuple[str, ...]] = ("identity",)
    learning_rate = 3e-3
    pointwise = True

    def __init__(self, article: nn.Module, users: _Ids, score: nn.Module) -> None:
        super().__init__(article, _Given(), score)
        self.users = users

    def user_inputs(self, users: Tensor, profile: Tensor) -> dict[str, Tensor]:
        return {"vector": self.users(users)}


class _Collaborative(nn.Module):
    """A network over the first `SIZE` of both vectors, plus a weighted product of the rest, if any."""

    def __init__(self, factors: int) -> None:
        super().__init__()
        self.network = _network(2 * SIZE)
        self.factors = nn.Parameter(torch.ones(factors))

    def forward(self, users: Tensor, articles: Tensor) -> Tensor:
        deep: Tensor = self.network(torch.cat((users[:, :SIZE], articles[:, :SIZE]), 1))
        return deep + (users[:, SIZE:] * articles[:, SIZE:]) @ self.factors


class Ncf(_Baseline):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(_Ids(sizes.articles, SIZE), _Ids(sizes.users, SIZE), _Collaborative(0))


class NeuMf(_Baseline):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(_Ids(sizes.articles, 2 * SIZE), _Ids(sizes.users, 2 * SIZE), _Collaborative(SIZE))


class _Labelled(IdsAndTopics):
    def forward(self, identity: Tensor, topics: Tensor) -> Tensor:
        return torch.cat((super().forward(identity, topics), topics), 1)


class _WideAndDeep(nn.Module):
    """Each vector ends in its topics' indices, whose crossing is the wide part."""

    def __init__(self, topics: int) -> None:
        super().__init__()
        self.network = _network(5 * SIZE)
        self.biases = nn.Parameter(torch.zeros(topics))
        self.matches = nn.Parameter(torch.zeros(PROFILE_SIZE, 2))

    def forward(self, users: Tensor, articles: Tensor) -> Tensor:
        profile, topics = users[:, -PROFILE_SIZE:, None], articles[:, None, -2:]
        wide = (((profile == topics) & (topics > 0)) * self.matches).sum((1, 2)) + self.biases[
            topics[:, 0].long()
        ].sum(1)
        deep: Tensor = self.network(torch.cat((users[:, :-PROFILE_SIZE], articles[:, :-2]), 1))
        return wide + deep


class WideAndDeep(_Baseline):
    article_inputs = ("identity", "topics")

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(article := _Labelled(sizes), _Ids(sizes.users, SIZE), _WideAndDeep(sizes.topics))
        self.topics = article.topics

    def user_inputs(self, users: Tensor, profile: Tensor) -> dict[str, Tensor]:
        return {"vector": torch.cat((self.users(users), self.topics(profile).mean(1), profile), 1)}
