"""EncoderService: a reader's state as the model's inputs."""

from broadsheet.arrays import Ints
from broadsheet.bundle.manifest import FEED, HEADS, Bundle
from broadsheet.bundle.towers import UserTower
from broadsheet.encoder.store import UserStore
from broadsheet.readers.interests import interest_vectors
from broadsheet.readers.names import reader_name
from broadsheet.readers.profile import Profile, build_profile
from broadsheet.readers.reader import Reader
from broadsheet.replica import Replica
from broadsheet.rpc.checks import head_index
from broadsheet.v1.encoder_pb2 import EncodeUserRequest, EncodeUserResponse


async def load_reader(store: UserStore, replica: Replica, user_id: str) -> tuple[Reader, Profile, Ints]:
    """The reader, their profile and their muted topics."""
    name = reader_name(user_id)
    reader = replica.choices.erasures.reader(name, (await store.readers([name]))[0] if user_id else None)
    followed, muted = replica.choices.keys(user_id)
    return reader, build_profile(replica.catalog, reader, followed), muted


class EncoderServicer:
    """Pooling the stored article vectors costs less than a cache would, so no user vector is stored."""

    def __init__(self, bundle: Bundle, store: UserStore, replica: Replica) -> None:
        self._towers = [UserTower(bundle, head) for head in range(len(HEADS))]
        self._store = store
        self._replica = replica

    async def encode_user(self, request: EncodeUserRequest) -> EncodeUserResponse:
        head, catalog = head_index("head", request.head), self._replica.catalog
        await self._replica.catch_up(request.watermark)
        _, profile, muted = await load_reader(self._store, self._replica, request.user_id)
        history = catalog.vectors[catalog.rows_of(profile.history_keys), head]
        return EncodeUserResponse(
            vector=self._towers[head](history).tobytes(),
            interest_vectors=interest_vectors(history).tobytes() if head == FEED else b"",
            history_keys=profile.history_keys.tobytes(),
            history_vectors=history.tobytes() if request.with_history_vectors else b"",
            topic_keys=profile.topic_keys.tobytes(),
            topic_weights=profile.topic_weights.tobytes(),
            read_keys=profile.read_keys.tobytes(),
            view_keys=profile.view_keys.tobytes(),
            view_times=profile.view_times.tobytes(),
            watermark=self._replica.watermark,
            muted_keys=muted.tobytes(),
        )
