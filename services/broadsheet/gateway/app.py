"""Puts the gateway together."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from broadsheet.client import AsyncClient
from broadsheet.gateway import profile, reading
from broadsheet.gateway.answers import Fault
from broadsheet.gateway.faults import answer_faults
from broadsheet.gateway.guard import Guard
from broadsheet.gateway.manual import render_manual
from broadsheet.gateway.visitors import COOKIE

_SECONDS = 10  # events have the client's bulk deadline, which is too long for a browser
_ABOUT = (
    f"The visitor is whoever holds the cookie {COOKIE}, which the first personal answer sets. "
    "Every POST and PATCH needs Content-Type: application/json, and from a browser, this origin."
)


def gateway(address: str, hosts: Collection[str] | None) -> FastAPI:
    """For the Broadsheet at `address`. It answers to the names in `hosts`, or with None to any."""

    @asynccontextmanager
    async def connection(_: FastAPI) -> AsyncIterator[dict[str, AsyncClient]]:
        async with AsyncClient(address, timeout=_SECONDS, bulk_timeout=_SECONDS) as client:
            yield {"client": client}

    app = FastAPI(
        title="Broadsheet gateway",
        version="1",
        description=_ABOUT,
        docs_url=None,
        redoc_url=None,
        lifespan=connection,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in (reading.router, profile.router):
        app.include_router(
            router, prefix="/api", responses={"default": {"model": Fault, "description": "An error"}}
        )

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(render_manual(app.openapi()))

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(Guard, hosts=hosts)
    answer_faults(app)
    return app
