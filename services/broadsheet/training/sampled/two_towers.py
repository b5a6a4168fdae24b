"""NRMS, LSTUR, NAML and TANR, at the sizes of Isthá's thesis, section 8.2."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from broadsheet.training.sampled.layers import FILTERS, AdditiveAttention, TextEncoder, Words
from broadsheet.training.sampled.ranker import Batch, Ranker, Sizes
from broadsheet.training.sampled.user_towers import PoolingUser, RecurrentUser, SelfAttentiveUser

TOPIC_SIZE = 100


def _word_embedding(sizes: Sizes) -> nn.Embedding:
    embedding: nn.Embedding = nn.Embedding.from_pretrained(
        torch.tensor(sizes.word_vectors), freeze=False, padding_idx=0
    )
    embedding.weight.data[0] = 0
    return embedding


def _topic_embedding(sizes: Sizes) -> nn.Embedding:
    embedding = nn.Embedding(sizes.topics, TOPIC_SIZE, padding_idx=0)
    embedding.weight.data *= 0.1
    return embedding


class Nrms(Ranker):
    """Self-attention over a title's words, and over the clicks."""

    article_inputs = ("title",)
    word_size = 300

    def __init__(self, sizes: Sizes) -> None:
        title = TextEncoder(_word_embedding(sizes), convolves=False)
        super().__init__(title, SelfAttentiveUser(title.size))


class _TitleAndTopics(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.title = TextEncoder(_word_embedding(sizes), convolves=True)
        self.topics = _topic_embedding(sizes)

    def forward(self, title: Words | Tensor, topics: Tensor) -> Tensor:
        return torch.cat((self.title(title), self.topics(topics).flatten(1)), 1)


class Lstur(Ranker):
    """The variant that joins the short-term vector to the long-term one, which is masked half of the time."""

    article_inputs = ("title", "topics")
    word_size = 200

    def __init__(self, sizes: Sizes) -> None:
        size = FILTERS + 2 * TOPIC_SIZE
        super().__init__(_TitleAndTopics(sizes), RecurrentUser(size))
        self.long_term = nn.Embedding(sizes.users, size // 2, padding_idx=0, sparse=True)
        nn.init.zeros_(self.long_term.weight)

    def user_inputs(self, users: Tensor, profile: Tensor) -> dict[str, Tensor]:
        kept = torch.rand(users.shape, device=users.device) < 0.5 if self.training else 1
        return {"long_term": self.long_term(users * kept)}


class _Views(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        words = _word_embedding(sizes)
        self.title, self.summary = TextEncoder(words, convolves=True), TextEncoder(words, convolves=True)
        self.topics = _topic_embedding(sizes)
        self.category, self.subcategory = nn.Linear(TOPIC_SIZE, FILTERS), nn.Linear(TOPIC_SIZE, FILTERS)
        self.attention = AdditiveAttention(FILTERS)

    def forward(self, title: Words | Tensor, summary: Words | Tensor, topics: Tensor) -> Tensor:
        category, subcategory = self.topics(topics).unbind(1)
        labels = self.category(category).relu(), self.subcategory(subcategory).relu()
        views = torch.stack((self.title(title), self.summary(summary), *labels), 1)
        vectors: Tensor = self.attention(views, 1)
        return vectors


class Naml(Ranker):
    """Attention over four views of an article: title, summary, category and subcategory."""

    article_inputs = ("title", "summary", "topics")
    user_outputs = ("vector", "weights", "values")
    word_size = 300

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(_Views(sizes), PoolingUser(FILTERS))


class _TitleAlone(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.title = TextEncoder(_word_embedding(sizes), convolves=True)

    def forward(self, title: Words | Tensor, topics: Tensor) -> Tensor:
        """The topics are only for the side loss."""
        vectors: Tensor = self.title(title)
        return vectors


class Tanr(Ranker):
    """Also learns to tell an article's category from its title's vector."""

    article_inputs = ("title", "topics")
    user_outputs = ("vector", "weights", "values")
    word_size = 300

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(_TitleAlone(sizes), PoolingUser(FILTERS))
        self.category = nn.Linear(FILTERS, sizes.topics)

    def side_loss(self, batch: Batch, vectors: Tensor) -> Tensor:
        topics = batch.articles["topics"]
        assert isinstance(topics, Tensor)
        losses = functional.cross_entropy(
            self.category(vectors), topics[:, 0], ignore_index=0, reduction="none"
        )
        return 0.2 * losses.mean()
