"""How alike a page's candidates are, and which of them tell the same story."""

import numpy as np

from broadsheet.arrays import Floats, Ints
from broadsheet.catalog.labels import STORY
from broadsheet.catalog.table import Catalog
from broadsheet.ranking.headlines import are_distinct

NEAR_DUPLICATE = 0.92
"""The least cosine of two sentence embeddings. In MIND, pairs above it are nearly all one story."""

COPY, COPY_SECONDS = 0.97, 43_200.0
"""What counts as an article already read. It is stricter, as an update or tomorrow's briefing is news."""


class Stories:
    """Compares the candidates with each other, with the articles `shown` on earlier pages and with those
    `read`. Only a few candidates come near the page, so each is compared when it is asked about."""

    def __init__(self, catalog: Catalog, rows: Ints, shown: Ints, read: Ints) -> None:
        self._catalog = catalog
        self._rows = np.concatenate((rows, shown, read))
        self._count, self._first_read = len(rows), len(rows) + len(shown)
        self._texts = catalog.texts.take(self._rows, 0).astype(np.float32)
        self._scales = catalog.text_scales[self._rows]
        self._stories = catalog.labels[:, STORY][self._rows]
        self._stories[self._first_read :] = 0
        self._versioned = bool(self._stories.any())
        self.likeness: dict[int, Floats] = {}  # a compared candidate's cosine to each candidate
        self.twins: dict[int, list[int]] = {}  # the other candidates that tell its story
        self.told: set[int] = set()  # the compared candidates whose story was shown or read

    def compare(self, candidates: list[int]) -> None:
        """Several at once cost little more than one."""
        at = np.array(candidates)
        cosines = (self._texts[at] * self._scales[at, None]) @ self._texts.T
        cosines *= self._scales
        self.likeness.update(zip(candidates, cosines[:, : self._count], strict=True))
        self.twins.update((candidate, []) for candidate in candidates)
        same = cosines >= NEAR_DUPLICATE
        if self._versioned:
            same |= (self._stories[at, None] == self._stories) & (self._stories != 0)
        same[np.arange(len(at)), at] = False
        if same.any():
            which, others = np.divmod(np.flatnonzero(same), len(self._rows))
            self._note(at[which], others, cosines[which, others])

    def _note(self, candidates: Ints, others: Ints, cosines: Floats) -> None:
        catalog, mine, theirs = self._catalog, self._rows[candidates], self._rows[others]
        same = ~are_distinct(catalog, mine, theirs)
        same |= (self._stories[candidates] == self._stories[others]) & (self._stories[others] != 0)
        together = np.abs(catalog.publish_times[mine] - catalog.publish_times[theirs]) <= COPY_SECONDS
        same &= (others < self._first_read) | ((cosines >= COPY) & together)
        self.told.update(candidates[same & (others >= self._count)].tolist())
        same &= others < self._count
        for candidate, other in zip(candidates[same].tolist(), others[same].tolist(), strict=True):
            self.twins[candidate].append(other)
