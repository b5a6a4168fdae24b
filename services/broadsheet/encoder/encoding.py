"""EncoderService: a reader's state as the model's inputs."""

from broadsheet.arrays import Ints
from broadsheet.bundle.manifest import Release
from broadsheet.bundle.readers import ReaderEncoder
from broadsheet.encoder.store import UserStore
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

    def __init__(self, release: Release, store: UserStore, replica: Replica) -> None:
        self._encoder = ReaderEncoder(release, replica.catalog)
        self._store = store
        self._replica = replica

    async def encode_user(self, request: EncodeUserRequest) -> EncodeUserResponse:
        head = head_index("head", request.head)
        await self._replica.catch_up(request.watermark)
        reader, profile, muted = await load_reader(self._store, self._replica, request.user_id)
        vector, query, interests, inputs = self._encoder(head, profile, reader.long_term)
        return EncodeUserResponse(
            vector=vector.tobytes(),
            query=query.tobytes(),
            interest_vectors=interests.tobytes(),
            history_keys=profile.history_keys.tobytes(),
            history_vectors=inputs.history.tobytes() if request.with_history_vectors else b"",
            long_term=inputs.long_term.tobytes() if request.with_history_vectors else b"",
            profile_keys=inputs.topics.tobytes(),
            topic_keys=profile.topic_keys.tobytes(),
            topic_weights=profile.topic_weights.tobytes(),
            read_keys=profile.read_keys.tobytes(),
            view_keys=profile.view_keys.tobytes(),
            view_times=profile.view_times.tobytes(),
            click_times=profile.click_times.tobytes(),
            click_ages=profile.click_ages.tobytes(),
            watermark=self._replica.watermark,
            muted_keys=muted.tobytes(),
        )
