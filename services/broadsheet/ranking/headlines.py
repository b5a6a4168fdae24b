"""Tells apart headlines that a text model finds alike but that report different things."""

import re
from functools import lru_cache

import numpy as np

from broadsheet.arrays import Ints, Mask, key_of
from broadsheet.catalog.labels import UNTITLED
from broadsheet.catalog.table import Catalog


def are_distinct(catalog: Catalog, rows: Ints, others: Ints) -> Mask:
    """For each pair: whether both have figures and these differ, as in "Week 9 in review" and "Week 10 in
    review", or they fill one template with different names, as in "Fire in Leeds" and "Fire in York"."""
    unique, places = np.unique(np.concatenate((rows, others)), return_inverse=True)
    marks = np.array([_marks(catalog.articles[row].title) for row in unique.tolist()])[places]
    mine, theirs = marks[: len(rows)].T, marks[len(rows) :].T
    figures, template, words, _ = mine != theirs
    distinct: Mask = (figures & (mine[0] != 0) & (theirs[0] != 0)) | (words & ~template) | (mine[3] != 0)
    return distinct


@lru_cache(maxsize=16_384)
def _marks(title: str) -> tuple[int, int, int, int]:
    """The keys of its figures, its template and its words, and whether it only stands for a headline."""
    figures = sorted({re.sub(r"\D", "", figure) for figure in re.findall(r"\d+(?:[,.]\d{3})*", title)})
    words = re.findall(r"\w+", title)
    # In Title Case, capitals tell of no names; but a few such words are all name.
    titled = (
        len(words) > 4
        and not any(word.islower() and len(word) > 4 for word in words)
        and (2 * sum(word[0].isupper() for word in words) > len(words))
    )
    return (
        key_of(" ".join(figures)) if figures else 0,
        key_of(" ".join("#" if word[0].isupper() and not titled else word for word in words)),
        key_of(" ".join(sorted(map(str.casefold, words)))),
        title == UNTITLED,
    )
