"""Moves LSTUR's vectors of single readers into user state, where a reset or an erasure reaches them."""

import asyncio

from broadsheet.bundle.long_term import read_long_term
from broadsheet.bundle.manifest import Release
from broadsheet.encoder.store import UserStore
from broadsheet.readers.erasures import Erasures
from broadsheet.readers.reader import Reader

_LOADED = "long-term"  # stands in the store as a reader who has a vector of each bundle that is loaded whole
_AT_ONCE = 500


async def load_long_term(release: Release, store: UserStore, erasures: Erasures) -> None:
    """Drops those readers' vectors of other bundles. One who was reset, merged or erased gets none."""
    for bundle in release.bundles:
        if bundle.manifest.id in Reader.from_bytes((await store.readers([_LOADED]))[0]).long_term:
            continue
        if not (vectors := await asyncio.to_thread(read_long_term, bundle)):
            continue
        names = [name for name in vectors if erasures.of(name) is None]
        for part in (
            *(names[start : start + _AT_ONCE] for start in range(0, len(names), _AT_ONCE)),
            [_LOADED],
        ):
            swaps = {}
            for name, stored in zip(part, await store.readers(part), strict=True):
                reader = Reader.from_bytes(stored)
                if not (reader.erase_time or reader.merge_time):
                    kept = {key: vector for key, vector in reader.long_term.items() if key in release.ids}
                    reader.long_term = kept | {bundle.manifest.id: vectors.get(name, b"")}
                    swaps[name] = stored or b"", reader.to_bytes()
            await store.swap(swaps)
