"""One process's copy of the shared state: the catalogue, the traffic and readers' choices."""

from collections.abc import Callable, Collection, Coroutine, Sequence
from functools import partial
from typing import Any

from broadsheet.bundle.manifest import Release
from broadsheet.catalog.records import apply_records
from broadsheet.catalog.table import Catalog
from broadsheet.errors import UnavailableError
from broadsheet.readers.choices import Choices
from broadsheet.signals.records import CountsView
from broadsheet.signals.traffic import Traffic
from broadsheet.streams.follower import Follower
from broadsheet.streams.interface import CATALOG, CHOICES, COUNTS, Record, Streams, StreamSpec
from broadsheet.v1.scoring_pb2 import Watermark

_PATIENCE = 0.25  # seconds that a request waits for a stream that has stalled


class Replica:
    def __init__(self, release: Release) -> None:
        self.bundle_ids = release.ids
        self.catalog = Catalog(*release.vector_shapes)
        self.traffic = Traffic()
        self.choices = Choices()
        self.followers: dict[str, Follower] = {}  # by stream name, which is also the watermark's field
        self.watermark = Watermark(bundle_id="+".join(release.ids))
        """The furthest that this process is known to have read or written each stream."""

    async def follow(
        self,
        streams: Streams,
        specs: Collection[StreamSpec],
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        """Starts following, and returns once all that the streams held is applied."""
        appliers: dict[StreamSpec, Callable[[Sequence[Record]], None]] = {
            CATALOG: partial(apply_records, self.catalog, self.bundle_ids),
            COUNTS: CountsView(self.traffic).apply,
            CHOICES: self.choices.apply,
        }
        for spec in specs:
            stream = await streams.open(spec)
            follower = Follower(stream, await stream.cursor(), partial(self._apply, spec, appliers[spec]))
            self.followers[spec.name] = follower
            spawn(follower.run())
        for follower in self.followers.values():
            await follower.reach_end()

    def advance(self, stream_name: str, position: int) -> None:
        setattr(self.watermark, stream_name, max(position, getattr(self.watermark, stream_name)))

    async def catch_up(self, watermark: Watermark, *, strictly: bool = False) -> None:
        """Waits for what another process has seen, so that the two work on the same state.

        If a stream stalls, this goes on without it; but `strictly`, not without the catalogue, since
        what is missing may be a withdrawal.
        """
        if watermark.bundle_id != (own := self.watermark.bundle_id):
            raise UnavailableError(f"this service runs bundle {own}, not {watermark.bundle_id}")
        for name, follower in self.followers.items():
            if follower.position < (position := getattr(watermark, name)):
                reached = await follower.reach(position, _PATIENCE)
                if strictly and not reached and name == CATALOG.name:
                    raise UnavailableError(
                        "the catalogue has changed, and this replica cannot read the change"
                    )

    def _apply(
        self, spec: StreamSpec, apply: Callable[[Sequence[Record]], None], records: Sequence[Record]
    ) -> None:
        apply(records)
        self.advance(spec.name, records[-1].offset + 1)
