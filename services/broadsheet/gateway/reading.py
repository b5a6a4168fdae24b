"""The endpoints for pages, reasons and events. A page token may run to 21 kB, so pages are POSTed for."""

from typing import Annotated

from fastapi import APIRouter, Query

from broadsheet.client import Event, ProfileEdit, click, impression
from broadsheet.gateway import answers, questions
from broadsheet.gateway.visitors import Broadsheet, Reader

router = APIRouter()


@router.post("/feed")
async def feed(page: questions.Page, reader: Reader, client: Broadsheet) -> answers.Feed:
    """A page of the visitor's feed or of another list, with a reason for each article."""
    return answers.Feed.of(await client.rank(reader, explain=True, **page.arguments()))


@router.get("/topics")
async def topics(client: Broadsheet) -> answers.Topics:
    """The categories, most read first."""
    return answers.Topics.of(await client.list_topics())


@router.post("/events", status_code=204)
async def events(batch: questions.Events, reader: Reader, client: Broadsheet) -> None:
    """Stores what the visitor saw and opened. A click shapes the next page."""
    await client.record_events(_event(reader, happening) for happening in batch.events)


@router.get("/why")
async def why(
    served: Annotated[questions.Served, Query()], reader: Reader, client: Broadsheet
) -> answers.Why:
    """Why an article was on a page, in any style. 404 unless that page was served to this visitor."""
    return answers.Why.of(await client.explain(reader, **served.model_dump()))


@router.post("/counterfactual")
async def counterfactual(
    placed: questions.Placed, reader: Reader, client: Broadsheet
) -> answers.Counterfactual:
    """A few clicks and topics without which the article would not be on the page. It stores nothing."""
    found = await client.find_counterfactual(reader, placed.article_id, **placed.page.arguments())
    return answers.Counterfactual.of(found)


@router.post("/what-if")
async def what_if(supposed: questions.Supposition, reader: Reader, client: Broadsheet) -> answers.Feed:
    """The page as it would be after an edit. It stores nothing."""
    edit = ProfileEdit(**supposed.edit.model_dump())
    return answers.Feed.of(await client.rank(reader, explain=True, what_if=edit, **supposed.page.arguments()))


def _event(reader: str, happening: questions.Click | questions.Impression) -> Event:
    if happening.kind == "click":
        event = click(reader, happening.article_id, rank_id=happening.rank_id)
    else:
        event = impression(reader, happening.article_ids, rank_id=happening.rank_id)
    event.id = happening.id
    return event
