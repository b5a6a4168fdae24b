"""UserService and EncoderService: a reader's state, for the reader and for the model."""

import uuid

from broadsheet import limits
from broadsheet.bundle.manifest import HEADS, Bundle
from broadsheet.bundle.towers import UserTower
from broadsheet.catalog.topics import topic_key
from broadsheet.encoder.recording import EventServicer
from broadsheet.encoder.store import UserStore, reader_name
from broadsheet.errors import InvalidArgumentError
from broadsheet.readers.choices import choice_entry
from broadsheet.readers.profile import Profile, build_profile
from broadsheet.readers.reader import Reader
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_names, check_required, head_index
from broadsheet.streams.interface import CHOICES
from broadsheet.v1 import user_pb2 as messages
from broadsheet.v1.encoder_pb2 import EncodeUserRequest, EncodeUserResponse
from broadsheet.v1.event_pb2 import Erasure, Event
from broadsheet.v1.storage_pb2 import Choice


async def _load(store: UserStore, replica: Replica, user_id: str) -> tuple[Reader, Profile]:
    reader = Reader.from_bytes((await store.readers([reader_name(user_id)]))[0] if user_id else None)
    return reader, build_profile(replica.catalog, reader, replica.choices.keys(user_id, muted=False))


class EncoderServicer:
    """Pooling the stored article vectors costs less than a cache would, so no user vector is stored."""

    def __init__(self, bundle: Bundle, store: UserStore, replica: Replica) -> None:
        self._towers = [UserTower(bundle, head) for head in range(len(HEADS))]
        self._store = store
        self._replica = replica

    async def encode_user(self, request: EncodeUserRequest) -> EncodeUserResponse:
        head, catalog = head_index("head", request.head), self._replica.catalog
        await self._replica.catch_up(request.watermark)
        _, profile = await _load(self._store, self._replica, request.user_id)
        history = catalog.vectors[catalog.rows_of(profile.history_keys), head]
        return EncodeUserResponse(
            vector=self._towers[head](history).tobytes(),
            history_keys=profile.history_keys.tobytes(),
            history_vectors=history.tobytes() if request.with_history_vectors else b"",
            topic_keys=profile.topic_keys.tobytes(),
            topic_weights=profile.topic_weights.tobytes(),
            read_keys=profile.read_keys.tobytes(),
            view_keys=profile.view_keys.tobytes(),
            view_times=profile.view_times.tobytes(),
            watermark=self._replica.watermark,
            muted_keys=self._replica.choices.keys(request.user_id, muted=True).tobytes(),
        )


class UserServicer:
    def __init__(self, store: UserStore, replica: Replica, events: EventServicer) -> None:
        self._store = store
        self._replica = replica
        self._follower = replica.followers[CHOICES.name]
        self._events = events

    async def get_user(self, request: messages.GetUserRequest) -> messages.GetUserResponse:
        check_required("user_id", request.user_id)
        reader, profile = await _load(self._store, self._replica, request.user_id)
        choices, names = self._replica.choices.of(request.user_id), self._replica.catalog.topic_names
        topics = [
            messages.TopicWeight(topic=names.get(key) or choices[key].topic, weight=weight)
            for key, weight in zip(profile.topic_keys.tolist(), profile.topic_weights.tolist(), strict=True)
        ]
        return messages.GetUserResponse(
            click_ids=reader.click_ids,
            topics=sorted(topics, key=lambda topic: (-topic.weight, topic.topic)),
            follow=sorted(choice.topic for choice in choices.values() if not choice.muted),
            mute=sorted(choice.topic for choice in choices.values() if choice.muted),
        )

    async def update_interests(
        self, request: messages.UpdateInterestsRequest
    ) -> messages.UpdateInterestsResponse:
        check_required("user_id", request.user_id)
        edits: dict[int, Choice | None] = {}
        fields: dict[int, str] = {}
        for field in ("follow", "mute", "reset"):
            check_names(field, getattr(request, field), limits.TOPICS_PER_READER, limits.TOPIC_LENGTH)
            for index, topic in enumerate(getattr(request, field)):
                if fields.setdefault(key := topic_key(topic), field) != field:
                    raise InvalidArgumentError(f"{field}[{index}]", f"also stands in {fields[key]}")
                edits[key] = None if field == "reset" else Choice(topic=topic.strip(), muted=field == "mute")
        chosen = {**self._replica.choices.of(request.user_id), **edits}
        if sum(choice is not None for choice in chosen.values()) > limits.TOPICS_PER_READER:
            problem = f"would give the reader over {limits.TOPICS_PER_READER} follows and mutes"
            raise InvalidArgumentError("follow" if request.follow else "mute", problem)
        await self._follower.append(
            [choice_entry(request.user_id, key, choice) for key, choice in edits.items()]
        )
        return messages.UpdateInterestsResponse()

    async def erase_user(self, request: messages.EraseUserRequest) -> messages.EraseUserResponse:
        check_required("user_id", user_id := request.user_id)
        await self._events.record([Event(id=uuid.uuid4().hex, user_id=user_id, erasure=Erasure())])
        await self._follower.reach_end()
        await self._follower.append(
            [choice_entry(user_id, key, None) for key in self._replica.choices.of(user_id)]
        )
        return messages.EraseUserResponse()
