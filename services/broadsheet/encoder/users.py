"""UserService."""

import uuid
from collections.abc import Callable, Mapping

from broadsheet import limits
from broadsheet.catalog.table import Catalog
from broadsheet.encoder.encoding import load_reader
from broadsheet.encoder.erasing import Eraser
from broadsheet.encoder.portrait import describe, export
from broadsheet.encoder.recording import EventServicer
from broadsheet.encoder.store import UserStore
from broadsheet.errors import InvalidArgumentError
from broadsheet.readers.choices import link_entry, veil_entry
from broadsheet.readers.profile import Profile
from broadsheet.readers.reader import Reader
from broadsheet.readers.stance import all_edits
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_required
from broadsheet.streams.interface import CHOICES
from broadsheet.v1 import user_pb2 as messages
from broadsheet.v1.event_pb2 import Erasure, Event, Forgetting, Merge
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
        return describe(*await self._load(request.user_id))

    async def export_user(self, request: messages.ExportUserRequest) -> messages.ExportUserResponse:
        return export(*await self._load(request.user_id), list(self._choices.family(request.user_id))[1:])

    async def update_interests(
        self, request: messages.UpdateInterestsRequest
    ) -> messages.UpdateInterestsResponse:
        check_required("user_id", user_id := request.user_id)
        stance = self._choices.stance(user_id, edits := all_edits(request))
        if len(stance.followed) + len(stance.muted) + len(stance.dropped) > limits.TOPICS_PER_READER:
            problem = f"would give the reader over {limits.TOPICS_PER_READER} follows, mutes and drops"
            raise InvalidArgumentError(
                "follow" if request.follow else "mute" if request.mute else "drop", problem
            )
        if len(stance.hidden_articles) + len(stance.hidden_sources) > limits.HIDDEN_PER_READER:
            problem = f"would give the reader over {limits.HIDDEN_PER_READER:,} hidden articles and sources"
            raise InvalidArgumentError(
                "hide_article_ids" if request.hide_article_ids else "hide_sources", problem
            )
        await self._follower.append(self._choices.entries(user_id, edits))
        if request.forget_click_ids:
            await self._follower.append([veil_entry(user_id, self._clock())])
            forgetting = Forgetting(article_ids=request.forget_click_ids)
            await self._events.record([Event(id=uuid.uuid4().hex, user_id=user_id, forgetting=forgetting)])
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
        brought = [(key, choice) for key, choice in choices.of(anonymous).items() if key not in own]
        brought.sort(key=lambda entry: not entry[1].muted)  # should they not all fit, mutes matter more
        added = []
        for is_topic, limit in ((True, limits.TOPICS_PER_READER), (False, limits.HIDDEN_PER_READER)):
            room = max(limit - sum(bool(choice.topic) == is_topic for choice in own.values()), 0)
            added += choices.entries(
                account, dict([each for each in brought if bool(each[1].topic) == is_topic][:room])
            )
        await self._follower.append(
            [
                link_entry(account, link),
                *added,
                *choices.clearing(anonymous),
                veil_entry(anonymous, link.until),
            ]
        )
        await self._events.record(
            [Event(id=uuid.uuid4().hex, user_id=anonymous, merge=Merge(account_id=account))]
        )
        await self._events.settle()
        return messages.MergeUsersResponse()

    async def reset_user(self, request: messages.ResetUserRequest) -> messages.ResetUserResponse:
        check_required("user_id", user_id := request.user_id)
        await self._events.record([Event(id=uuid.uuid4().hex, user_id=user_id, erasure=Erasure())])
        await self._follower.append([veil_entry(user_id, self._clock())])
        if not request.keep_choices:
            await self._follower.reach_end()
            await self._follower.append(self._choices.clearing(user_id))
        return messages.ResetUserResponse()

    async def erase_user(self, request: messages.EraseUserRequest) -> messages.EraseUserResponse:
        check_required("user_id", request.user_id)
        await self._eraser.erase(request.user_id)
        return messages.EraseUserResponse()

    async def _load(self, user_id: str) -> tuple[Catalog, Reader, Profile, Mapping[int, Choice], float]:
        check_required("user_id", user_id)
        reader, profile, _ = await load_reader(self._store, self._replica, user_id)
        return self._replica.catalog, reader, profile, self._choices.of(user_id), self._clock()
