"""Query vectors for the interests that a reader's one mean vector drowns."""

import numpy as np

from broadsheet.arrays import Floats

INTERESTS = 3
_LEAST_GAIN = 0.25  # in cosine, summed over clicks


def interest_vectors(history: Floats) -> Floats:
    """[up to `INTERESTS`, dimensions], from the clicked articles' vectors.

    A click is served as well as its cosine to the nearest query, starting from the mean of all. Each round
    finds the click that would serve the others most better, and takes the mean of those that it would.
    """
    if len(history) < 2:
        return history[:0]
    cosines = history @ history.T
    lengths = np.sqrt(np.maximum(cosines.diagonal(), 1e-12))
    cosines /= lengths * lengths[:, None]
    totals = cosines.sum(1)
    served = totals / np.sqrt(max(totals.sum(), 1e-6))
    groups = []
    for _ in range(INTERESTS):
        gains = np.maximum(cosines - served, 0).sum(1)
        if gains[centre := gains.argmax()] < _LEAST_GAIN:
            break
        groups.append(cosines[centre] > served)
        served = np.maximum(served, cosines[centre])
    queries: Floats = np.array(groups, np.float32).reshape(-1, len(history)) / lengths @ history
    return queries
