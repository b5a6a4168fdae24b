"""UserService."""

import uuid
from collections.abc import Callable

import numpy as np

from broadsheet import limits
from broadsheet.catalog.topics import topic_key
from broadsheet.encoder.encoding import load_reader
from broadsheet.encoder.erasing import Eraser
from broadsheet.encoder.recording import EventServicer
from broadsheet.encoder.store import UserStore
from broadsheet.errors import InvalidArgumentError
from broadsheet.readers.choices import link_entry
from broadsheet.readers.reader import Reader
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_names, check_required
from broadsheet.streams.interface import CHOICES
from broadsheet.v1 import user_pb2 as messages
from broadsheet.v1.event_pb2 import Erasure, Event, Merge
from broadsheet.v1.storage_pb2 import Choice, Link


class UserServicer:
    def __init__(
        self,
        store: UserStore,
        replica: Replica,
        events: EventServicer,
        eraser: Eraser,
        clock: Callable[[], float],
    ) -> None:
        self._store = store
        self._replica = replica
        self._choices = replica.choices
        self._follower = replica.followers[CHOICES.name]
        self._events = events
        self._eraser = eraser
        self._clock = clock

    async def get_user(self, request: messages.GetUserRequest) -> messages.GetUserResponse:
        return (await self._describe(request.user_id))[1]

    async def export_user(self, request: messages.ExportUserRequest) -> messages.ExportUserResponse:
        reader, user = await self._describe(request.user_id)
        catalog, merged_ids = self._replica.catalog, list(self._choices.family(request.user_id))[1:]
        export = messages.ExportUserResponse(
            topics=user.topics, follow=user.follow, mute=user.mute, merged_ids=merged_ids
        )
        viewed = [catalog.articles[row].id for row in catalog.rows_of(reader.views.keys)]
        for field, ids, timeline in (
            (export.clicks, reader.click_ids, reader.clicks),
            (export.views, viewed, reader.views),
        ):
            for article_id, time in zip(ids, timeline.times.tolist(), strict=True):
                field.add(article_id=article_id).time.FromMicroseconds(round(time * 1e6))
        for bundle_id, vector in sorted(reader.long_term.items()):
            export.long_term.add(bundle_id=bundle_id, values=np.frombuffer(vector, np.float16).tolist())
        return export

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
        chosen = {**self._choices.of(request.user_id), **edits}
        if sum(choice is not None for choice in chosen.values()) > limits.TOPICS_PER_READER:
            problem = f"would give the reader over {limits.TOPICS_PER_READER} follows and mutes"
            raise InvalidArgumentError("follow" if request.follow else "mute", problem)
        await self._follower.append(self._choices.entries(request.user_id, edits))
        return messages.UpdateInterestsResponse()

    async def merge_users(self, request: messages.MergeUsersRequest) -> messages.MergeUsersResponse:
        check_required("anonymous_id", anonymous := request.anonymous_id)
        check_required("user_id", account := request.user_id)
        if anonymous == account:
            raise InvalidArgumentError("anonymous_id", "is the same as user_id")
        await self._follower.reach_end()
        reader, _, _ = await load_reader(self._store, self._replica, anonymous)
        earlier = self._choices.links(account).get(anonymous, Link())
        since = earlier.since if reader.account_id == account else reader.merge_time
        link = Link(merged_id=anonymous, since=since, until=self._clock())
        choices, own = self._choices, self._choices.of(account)
        brought = [(topic, choice) for topic, choice in choices.of(anonymous).items() if topic not in own]
        brought.sort(key=lambda entry: not entry[1].muted)  # should they not all fit, mutes matter more
        added = choices.entries(account, dict(brought[: max(limits.TOPICS_PER_READER - len(own), 0)]))
        await self._follower.append([link_entry(account, link), *added, *choices.clearing(anonymous)])
        await self._events.record(
            [Event(id=uuid.uuid4().hex, user_id=anonymous, merge=Merge(account_id=account))]
        )
        await self._events.settle()
        return messages.MergeUsersResponse()

    async def reset_user(self, request: messages.ResetUserRequest) -> messages.ResetUserResponse:
        check_required("user_id", user_id := request.user_id)
        await self._events.record([Event(id=uuid.uuid4().hex, user_id=user_id, erasure=Erasure())])
        if not request.keep_choices:
            await self._follower.reach_end()
            await self._follower.append(self._choices.clearing(user_id))
        return messages.ResetUserResponse()

    async def erase_user(self, request: messages.EraseUserRequest) -> messages.EraseUserResponse:
        check_required("user_id", request.user_id)
        await self._eraser.erase(request.user_id)
        return messages.EraseUserResponse()

    async def _describe(self, user_id: str) -> tuple[Reader, messages.GetUserResponse]:
        check_required("user_id", user_id)
        reader, profile, _ = await load_reader(self._store, self._replica, user_id)
        choices, names = self._choices.of(user_id), self._replica.catalog.topic_names
        topics = [
            messages.TopicWeight(topic=names.get(key) or choices[key].topic, weight=weight)
            for key, weight in zip(profile.topic_keys.tolist(), profile.topic_weights.tolist(), strict=True)
        ]
        return reader, messages.GetUserResponse(
            click_ids=reader.click_ids,
            topics=sorted(topics, key=lambda topic: (-topic.weight, topic.topic)),
            follow=sorted(choice.topic for choice in choices.values() if not choice.muted),
            mute=sorted(choice.topic for choice in choices.values() if choice.muted),
        )
