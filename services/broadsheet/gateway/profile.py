"""The endpoints for the visitor's own profile."""

import asyncio

from fastapi import APIRouter, Request, Response

from broadsheet.gateway import answers, questions
from broadsheet.gateway.visitors import Broadsheet, Reader, issue_cookie

router = APIRouter(prefix="/profile")


@router.get("")
async def profile(reader: Reader, client: Broadsheet) -> answers.Profile:
    """The visitor's topics, choices and history, and their mix of categories beside everybody's."""
    user, everyone = await asyncio.gather(client.get_user(reader), client.list_topics())
    return answers.Profile.of(user, everyone=answers.Topics.of(everyone).topics)


@router.patch("", status_code=204)
async def edit(change: questions.Edit, reader: Reader, client: Broadsheet) -> None:
    """Stores the visitor's choices. They shape the next page."""
    await client.update_interests(reader, **change.model_dump())


@router.get("/export")
async def export(reader: Reader, client: Broadsheet, response: Response) -> answers.Export:
    """All that shapes the visitor's feed, as a file."""
    response.headers["content-disposition"] = 'attachment; filename="broadsheet-profile.json"'
    return answers.Export.of(await client.export_user(reader))


@router.post("/reset", status_code=204)
async def reset(spared: questions.Reset, reader: Reader, client: Broadsheet) -> None:
    """Starts the visitor's feed afresh."""
    await client.reset_user(reader, keep_choices=spared.keep_choices)


@router.post("/erase", status_code=204)
async def erase(reader: Reader, client: Broadsheet, request: Request, response: Response) -> None:
    """Deletes the visitor for good, and sets a new cookie. Send an empty object."""
    await client.erase_user(reader)
    issue_cookie(request, response)
