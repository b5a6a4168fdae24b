"""Each call's arguments, written once for the blocking client and the asyncio one."""

import uuid
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Generic, Literal, ParamSpec, TypeVar

from google.protobuf.message import Message

from broadsheet.client.ids import several
from broadsheet.v1 import catalog_pb2, editor_pb2, event_pb2, rank_pb2, user_pb2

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
    order: Literal["feed", "trending", "latest"] = "feed",
    related_to: str = "",
    diversity: float | None = None,
    no_consent: bool = False,
    sections: Iterable[str] = (),
    languages: Iterable[str] = (),
    sources: Iterable[str] = (),
    regions: Iterable[str] = (),
    max_age: timedelta | None = None,
    entitlements: Iterable[str] = (),
) -> Message:
    """A page of the reader's feed, of another list, or of the named candidates."""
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
        order=rank_pb2.Order.Value(f"ORDER_{'UNSPECIFIED' if order == 'feed' else order.upper()}"),
        related_to=related_to,
        diversity=diversity,
        no_consent=no_consent,
        filter=catalog_pb2.Filter(
            sections=several(sections),
            languages=several(languages),
            sources=several(sources),
            regions=several(regions),
            max_age=max_age,  # type: ignore[arg-type]
            entitlements=several(entitlements),
        ),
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
    """Deletes the reader and every id merged into it."""
    return user_pb2.EraseUserRequest(user_id=user_id)


@_method("UserService/MergeUsers", user_pb2.MergeUsersResponse)
def merge_users(anonymous_id: str, user_id: str) -> Message:
    """Moves an anonymous reader's history and choices to an account."""
    return user_pb2.MergeUsersRequest(anonymous_id=anonymous_id, user_id=user_id)


@_method("UserService/ExportUser", user_pb2.ExportUserResponse)
def export_user(user_id: str) -> Message:
    """All that shapes the reader's feed."""
    return user_pb2.ExportUserRequest(user_id=user_id)


@_method("UserService/ResetUser", user_pb2.ResetUserResponse)
def reset_user(user_id: str, *, keep_choices: bool = False) -> Message:
    """Starts the reader's feed afresh."""
    return user_pb2.ResetUserRequest(user_id=user_id, keep_choices=keep_choices)


@_method("EditorService/SetRule", editor_pb2.SetRuleResponse)
def set_rule(rule: editor_pb2.Rule, *, editor: str, note: str = "") -> Message:
    """Pins, boosts or blocks."""
    return editor_pb2.SetRuleRequest(rule=rule, editor=editor, note=note)


@_method("EditorService/RemoveRule", editor_pb2.RemoveRuleResponse)
def remove_rule(rule_id: str, *, editor: str, note: str = "") -> Message:
    """Ends a rule."""
    return editor_pb2.RemoveRuleRequest(id=rule_id, editor=editor, note=note)


@_method("EditorService/ListRules", editor_pb2.ListRulesResponse)
def list_rules() -> Message:
    """The rules in force."""
    return editor_pb2.ListRulesRequest()


@_method("EditorService/ListRuleChanges", editor_pb2.ListRuleChangesResponse)
def list_rule_changes(*, page_size: int = 0, page_token: str = "") -> Message:
    """A page of the audit trail, newest first."""
    return editor_pb2.ListRuleChangesRequest(page_size=page_size, page_token=page_token)
