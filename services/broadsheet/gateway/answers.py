"""What a visitor gets back: the gRPC responses, under the same field names."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from broadsheet.client.methods import Style


def _enum_name(name: str) -> str:
    return name.partition("_")[2].lower().replace("unspecified", "default")


def _web_only(url: str) -> str:
    return url if re.match(r"https?://", url, re.IGNORECASE | re.ASCII) else ""


class Answer(BaseModel):
    @classmethod
    def of(cls, message: Message, **more: Any) -> Self:
        fields = MessageToDict(
            message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
        )
        return cls.model_validate(fields | more)


class Fault(Answer):
    """The body of every error."""

    message: str


class Contribution(Answer):
    """What one cause added to a score."""

    kind: str
    key: str
    value: float = Field(description="Its Shapley value, which may be negative.")
    label: str = Field(description="In the two Shapley styles, the cause in words.")
    share: float = Field(description="In those styles, value over the sum of the positive values.")


class Explanation(Answer):
    """A reason. base_value and the contributions sum to the score."""

    text: str = Field(description="Plain text.")
    style: Annotated[Style, BeforeValidator(_enum_name)]
    basis: Annotated[Literal["default", "description", "justification"], BeforeValidator(_enum_name)]
    personal: bool
    estimated: bool
    base_value: float
    contributions: list[Contribution]
    diagram: str = Field(description="In the style shapley_diagram, an SVG image.")


class Named(Answer):
    """An article, by name."""

    article_id: str
    title: str = Field(description="Plain text.")


class Item(Named):
    """An article on a page."""

    summary: str
    url: Annotated[str, AfterValidator(_web_only)] = Field(description="Empty unless it is http or https.")
    category: str
    subcategory: str
    source: str
    publish_time: datetime | None = None
    score: float
    placements: list[str]
    explanation: Explanation | None = None


class Feed(Answer):
    """A page, in the order to show it."""

    items: list[Item]
    next_page_token: str = Field(description="Empty on the last page.")
    rank_id: str = Field(description="Send it back with the page's events.")
    degraded: list[str] = Field(description="The services that the page did without.")


class Why(Answer):
    """Why an article was served, and the score that it had."""

    explanation: Explanation
    score: float


class Counterfactual(Answer):
    """The clicks to forget and the topics to drop that take an article off its page."""

    on_page: bool = Field(description="Whether the page, ranked now, holds the article.")
    found: bool
    clicks: list[Named]
    topics: list[str]


class TopicWeight(Answer):
    """A topic and its share of clicks."""

    topic: str
    weight: float


class Topics(Answer):
    """The categories, by their shares of everybody's recent clicks."""

    topics: list[TopicWeight]


class Choices(Answer):
    topics: list[TopicWeight] = Field(description="Inferred from clicks; 1 for a followed topic.")
    follow: list[str]
    mute: list[str]
    drop: list[str]
    hidden_articles: list[Named]
    hidden_sources: list[str]
    diversity: float | None = None


class Profile(Choices):
    """What shapes the visitor's feed."""

    history: list[Named] = Field(description="The last 50 articles read, newest last.")
    mix: list[TopicWeight] = Field(description="Each category's share of the visitor's clicks.")
    everyone: list[TopicWeight] = Field(description="Each category's share of everybody's.")


class Encounter(Answer):
    """A click or a view."""

    article_id: str
    time: datetime


class Export(Choices):
    """Every field of ExportUserResponse, listed here or not."""

    model_config = ConfigDict(extra="allow")

    clicks: list[Encounter]
    views: list[Encounter]
