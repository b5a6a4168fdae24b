"""A test impression, with what was known of its reader at the time."""

from dataclasses import dataclass

import numpy as np

from broadsheet.arrays import Doubles, key_of
from broadsheet.readers.profile import Profile
from broadsheet.replay import LoggedImpression

GROUPS = 8_192
"""Readers are resampled in this many fixed groups, which bounds the memory for any number of them."""

COLD_CLICKS = 5
FRESH_SECONDS = 3_600.0
SLICES = ("cold", "warm", "fresh", "older")


@dataclass(frozen=True, slots=True)
class Visit:
    impression: LoggedImpression
    profile: Profile

    @property
    def group(self) -> int:
        return key_of(f"group:{self.impression.user}") % GROUPS

    def slices(self, publish_times: Doubles) -> tuple[bool, ...]:
        """Whether it belongs to each of `SLICES`."""
        cold = len(self.profile.read_keys) <= COLD_CLICKS
        newest = publish_times[self.impression.clicked].max(initial=-np.inf)
        fresh = bool(self.impression.time - newest < FRESH_SECONDS)
        return cold, not cold, fresh, not fresh

    def rng(self, purpose: str) -> np.random.Generator:
        """The draws depend on no other impression."""
        return np.random.default_rng((self.impression.index, *purpose.encode()))
