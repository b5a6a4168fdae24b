"""What a visitor may send. No field names a reader or an entitlement, and unknown fields are refused."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from broadsheet import limits
from broadsheet.client.methods import Style

_PAGE_SIZE = 50
_BATCH = 100

Id = Annotated[str, Field(min_length=1, max_length=limits.ID_LENGTH)]
OptionalId = Annotated[str, Field(max_length=limits.ID_LENGTH)]
Label = Annotated[str, Field(min_length=1, max_length=limits.TOPIC_LENGTH)]
Ids = Annotated[list[Id], Field(max_length=_BATCH)]
Labels = Annotated[list[Label], Field(max_length=_BATCH)]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Wording(Question):
    style: Style = Field(default="default", description="How reasons are given.")
    language: str = Field(default="", max_length=35, description="A language tag for the reasons.")


class Page(Wording):
    """A page of a list."""

    page_size: int = Field(default=10, ge=1, le=_PAGE_SIZE)
    page_token: str = Field(
        default="", max_length=12 * limits.FEED_DEPTH, description="The next_page_token of the page before."
    )
    order: Literal["feed", "trending", "latest"] = "feed"
    section: str = Field(default="", max_length=limits.TOPIC_LENGTH, description="A category or subcategory.")
    related_to: OptionalId = Field(default="", description="List the articles most like this one.")

    def arguments(self) -> dict[str, Any]:
        """For the client's `rank`."""
        return self.model_dump(exclude={"section"}) | {"sections": [self.section] if self.section else []}


class Served(Wording):
    """An article of a page that this visitor was served."""

    rank_id: Id
    article_id: Id


class Placed(Question):
    """An article, and the request that gave its page."""

    article_id: Id
    page: Page = Page()


class TopicEdit(Question):
    """A change to what shapes the feed. A topic may stand in only one of the lists."""

    follow: Labels = Field(default=[], description="Topics to see more of.")
    mute: Labels = Field(default=[], description="Topics never to see.")
    drop: Labels = Field(default=[], description="Topics whose clicks are not to shape the feed.")
    reset: Labels = Field(default=[], description="Topics to neither follow, mute nor drop.")
    forget_click_ids: Ids = Field(default=[], description="Articles to take out of the history.")


class Edit(TopicEdit):
    """A change to the profile. What it does not name stays as it is."""

    hide_article_ids: Ids = []
    hide_sources: Labels = []
    unhide_article_ids: Ids = []
    unhide_sources: Labels = []
    diversity: float | None = Field(
        default=None, ge=0, le=1, description="From 0 for no variety to 1 for the most."
    )


class Supposition(Question):
    """An edit to preview, and the page to preview it on."""

    edit: TopicEdit
    page: Page = Page()


class Happening(Question):
    id: Id = Field(description="Unique among this visitor's events, so that a retry counts once.")
    rank_id: OptionalId = Field(default="", description="The page that it happened on.")


class Click(Happening):
    """The visitor opened an article."""

    kind: Literal["click"]
    article_id: Id


class Impression(Happening):
    """A screenful of headlines came into view."""

    kind: Literal["impression"]
    article_ids: Ids = Field(min_length=1)


class Events(Question):
    """Events, in the order in which they happened."""

    events: list[Annotated[Click | Impression, Field(discriminator="kind")]] = Field(
        min_length=1, max_length=_BATCH
    )


class Reset(Question):
    """What a fresh start spares."""

    keep_choices: bool = Field(default=False, description="Whether follows and mutes stay.")
