"""Each call's arguments, written once for the blocking client and the asyncio one."""

import uuid
from collections.abc import Callable, Iterable
from typing import Generic, ParamSpec, TypeVar

from google.protobuf.message import Message

from broadsheet.client.ids import several
from broadsheet.v1 import catalog_pb2, event_pb2, rank_pb2, user_pb2

Arguments = ParamSpec("Arguments")
Response = TypeVar("Response", bound=Message)


class Method(Generic[Arguments, Response]):
    """A typed client method, made from a function that builds its request."""

    def __init__(
        self, path: str, response: type[Response], build: Callable[Arguments, Message], bulk: bool
    ) -> None:
        self.path = f"/broadsheet.v1.{path}"
        self.response = response
        self.build = build
        self.bulk = bulk  # may carry thousands of items, so it gets the longer deadline


def _method(
    path: str, response: type[Response], *, bulk: bool = False
) -> Callable[[Callable[Arguments, Message]], Method[Arguments, Response]]:
    return lambda build: Method(path, response, build, bulk)


@_method("RankService/Rank", rank_pb2.RankResponse)
def rank(
    user_id: str = "",
    *,
    page_size: int = 0,
    page_token: str = "",
    candidate_ids: Iterable[str] | None = None,
    exclude_ids: Iterable[str] = (),
    explain: bool = False,
) -> Message:
    """A page of the reader's feed, or the named candidates in order."""
    candidates = None if candidate_ids is None else list(several(candidate_ids))
    if candidates == []:
        raise ValueError("candidate_ids is empty; leave it out to rank the whole catalogue")
    return rank_pb2.RankRequest(
        user_id=user_id,
        page_size=page_size,
        page_token=page_token,
        candidate_ids=candidates,
        exclude_ids=several(exclude_ids),
        explain=explain,
    )


@_method("CatalogService/UpsertArticles", catalog_pb2.UpsertArticlesResponse, bulk=True)
def upsert_articles(articles: Iterable[catalog_pb2.Article]) -> Message:
    """Adds or replaces articles."""
    return catalog_pb2.UpsertArticlesRequest(articles=articles)


@_method("CatalogService/WithdrawArticles", catalog_pb2.WithdrawArticlesResponse)
def withdraw_articles(ids: Iterable[str]) -> Message:
    """Takes articles out of every feed."""
    return catalog_pb2.WithdrawArticlesRequest(ids=several(ids))


@_method("CatalogService/RestoreArticles", catalog_pb2.RestoreArticlesResponse)
def restore_articles(ids: Iterable[str]) -> Message:
    """Undoes a withdrawal."""
    return catalog_pb2.RestoreArticlesRequest(ids=several(ids))


@_method("EventService/RecordEvents", event_pb2.RecordEventsResponse, bulk=True)
def record_events(events: Iterable[event_pb2.Event]) -> Message:
    """Stores clicks and impressions."""
    request = event_pb2.RecordEventsRequest(events=events)
    for event in request.events:
        if not event.id and not event.HasField("event_time"):
            event.id = uuid.uuid4().hex  # or the channel's own retry could count twice
    return request


@_method("UserService/GetUser", user_pb2.GetUserResponse)
def get_user(user_id: str) -> Message:
    """The reader's history and topics."""
    return user_pb2.GetUserRequest(user_id=user_id)


@_method("UserService/UpdateInterests", user_pb2.UpdateInterestsResponse)
def update_interests(
    user_id: str, *, follow: Iterable[str] = (), mute: Iterable[str] = (), reset: Iterable[str] = ()
) -> Message:
    """Follows, mutes or resets topics."""
    return user_pb2.UpdateInterestsRequest(
        user_id=user_id, follow=several(follow), mute=several(mute), reset=several(reset)
    )


@_method("UserService/EraseUser", user_pb2.EraseUserResponse)
def erase_user(user_id: str) -> Message:
    """Deletes the reader's history, follows and mutes."""
    return user_pb2.EraseUserRequest(user_id=user_id)
