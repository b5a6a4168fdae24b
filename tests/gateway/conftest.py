from contextlib import ExitStack

import httpx
import pytest

from tests.gateway.site import front_page, stock
from tests.harness import Nodes


@pytest.fixture(scope="module")
def server(starter, tmp_path_factory):
    """Shared by a module's tests, each of which is a new visitor."""
    with Nodes(bundle=starter, state=tmp_path_factory.mktemp("state")) as nodes:
        node = nodes.start()
        node.client.upsert_articles(stock())
        yield node


@pytest.fixture(scope="module")
def url(server):
    arguments = "--address", server.address, "--port", 0, "--public-host", "news.example"
    with front_page("gateway", *arguments) as (address, _):
        yield address


@pytest.fixture
def new_visitor(url):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=30, **options)
        )


@pytest.fixture
def visitor(new_visitor):
    return new_visitor()
