from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from broadsheet.ingest.options import Options
from broadsheet.ingest.origins import read_origin
from tests.harness import Nodes


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        with suppress(ConnectionError):
            self.server.pages[self.path.partition("?")[0]](self)

    def answer(self, body=b"", status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    """A web server on loopback. `pages` holds a function of the request for each path."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.requests, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def node(starter, tmp_path):
    with Nodes(bundle=starter, state=tmp_path / "state") as nodes:
        yield nodes.start()


@pytest.fixture
def read(tmp_path):
    """The articles in a file with this content."""

    def articles(content, name="articles.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_origin(str(tmp_path / name), Options(**options), {}).articles

    return articles
