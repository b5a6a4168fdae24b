"""Each call's arguments, written once for the blocking client and the asyncio one."""

import uuid
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, Generic, Literal, ParamSpec, TypeVar, cast

from google.protobuf.message import Message

from broadsheet.client.ids import several
from broadsheet.v1 import catalog_pb2, editor_pb2, event_pb2, explanation_pb2, rank_pb2, user_pb2

Arguments = ParamSpec("Arguments")
Response = TypeVar("Response", bound=Message)
Style = Literal[
    "default",
    "shapley_words",
    "shapley_diagram",
    "similar_article",
    "shared_entity",
    "interest",
    "category",
    "snippet",
    "plain",
]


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


def _reason_options(style: Style, language: str, threshold: float | None) -> explanation_pb2.ReasonOptions:
    number = explanation_pb2.Style.Value(f"STYLE_{'UNSPECIFIED' if style == 'default' else style.upper()}")
    return explanation_pb2.ReasonOptions(style=number, language=language, similarity_threshold=threshold)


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
    style: Style = "default",
    language: str = "",
    similarity_threshold: float | None = None,
    what_if: user_pb2.ProfileEdit | None = None,
) -> rank_pb2.RankRequest:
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
        reasons=_reason_options(style, language, similarity_threshold),
        what_if=what_if,
        filter=catalog_pb2.Filter(
            sections=several(sections),
            languages=several(languages),
            sources=several(sources),
            regions=several(regions),
            max_age=max_age,  # type: ignore[arg-type]
            entitlements=several(entitlements),
        ),
    )


@_method("ExplanationService/Explain", explanation_pb2.ExplainResponse)
def explain(
    user_id: str,
    rank_id: str,
    article_id: str,
    *,
    style: Style = "default",
    language: str = "",
    similarity_threshold: float | None = None,
) -> Message:
    """Why an article was on a page that was served earlier."""
    options = _reason_options(style, language, similarity_threshold)
    return explanation_pb2.ExplainRequest(
        user_id=user_id, rank_id=rank_id, article_id=article_id, options=options
    )


@_method("RankService/FindCounterfactual", rank_pb2.FindCounterfactualResponse)
def find_counterfactual(user_id: str, article_id: str, **page: Any) -> Message:
    """The clicks and topics without which the article leaves the page that `rank(user_id, **page)` gives."""
    return rank_pb2.FindCounterfactualRequest(
        page=cast(rank_pb2.RankRequest, rank.build(user_id, **page)), article_id=article_id
    )


@_method("RankService/ListTopics", rank_pb2.ListTopicsResponse)
def list_topics(*, entitlements: Iterable[str] = ()) -> Message:
    """The categories, with their shares of everybody's clicks."""
    return rank_pb2.ListTopicsRequest(filter=catalog_pb2.Filter(entitlements=several(entitlements)))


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
    user_id: str,
    *,
    follow: Iterable[str] = (),
    mute: Iterable[str] = (),
    drop: Iterable[str] = (),
    reset: Iterable[str] = (),
    hide_article_ids: Iterable[str] = (),
    hide_sources: Iterable[str] = (),
    unhide_article_ids: Iterable[str] = (),
    unhide_sources: Iterable[str] = (),
    forget_click_ids: Iterable[str] = (),
    diversity: float | None = None,
) -> Message:
    """Stores a reader's choices."""
    return user_pb2.UpdateInterestsRequest(
        user_id=user_id,
        follow=several(follow),
        mute=several(mute),
        drop=several(drop),
        reset=several(reset),
        hide_article_ids=several(hide_article_ids),
        hide_sources=several(hide_sources),
        unhide_article_ids=several(unhide_article_ids),
        unhide_sources=several(unhide_sources),
        forget_click_ids=several(forget_click_ids),
        diversity=diversity,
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
