import gzip
import time
from base64 import b64encode
from datetime import timedelta

import pytest

from broadsheet.errors import BroadsheetError
from broadsheet.ingest.download import FEED_BYTES
from broadsheet.ingest.options import Options
from broadsheet.ingest.origins import read_origin
from tests.ingest.samples import item, rss

FEED = rss(item("A", "a"), link="")


def with_secrets(site, path, password="secret"):
    return f"{site.url.replace('://', f'://ann:{password}@')}{path}?token=secret"


def test_links_are_resolved_against_the_final_address_without_its_secrets(site):
    site.pages["/old"] = lambda request: request.answer(status=301, Location="/new/feed")
    site.pages["/new/feed"] = lambda request: request.answer(gzip.compress(FEED), Content_Encoding="gzip")
    [article] = read_origin(with_secrets(site, "/old"), Options(), {}).articles
    assert (article.id, article.source) == (f"{site.url}/new/a", "127.0.0.1")
    assert site.requests[0]["Authorization"] == f"Basic {b64encode(b'ann:secret').decode()}"


@pytest.mark.parametrize(
    ("page", "problem"),
    [
        (lambda request: request.answer(FEED, status=500), "HTTP status 500"),
        (lambda request: request.answer(status=304), "HTTP status 304"),
        (lambda request: request.answer(b"<html></html>"), "a web page"),
        (lambda request: request.answer(FEED, Content_Length=9_999), "cut short"),
        (lambda request: request.answer(status=302, Location=request.path), "too many times"),
        (lambda request: request.answer(b" " * (FEED_BYTES + 1)), "larger than 20 MiB"),
        (
            lambda request: request.answer(gzip.compress(b" " * (FEED_BYTES + 1)), Content_Encoding="gzip"),
            "larger than 20 MiB",
        ),
        (lambda request: request.wfile.write(b"nonsense\r\n\r\n"), "exchange failed"),
    ],
)
def test_a_bad_answer_is_an_error_that_holds_no_secret(site, page, problem):
    site.pages["/feed"] = page
    with pytest.raises(BroadsheetError, match=f"^{site.url}/feed .*{problem}") as refusal:
        read_origin(with_secrets(site, "/feed"), Options(), {})
    assert "secret" not in str(refusal.value)


def test_a_password_that_breaks_the_address_is_not_shown(site):
    with pytest.raises(BroadsheetError, match=f"^{site.url}/feed .*not a valid address"):
        read_origin(with_secrets(site, "/feed", "se/cret"), Options(), {})


def test_only_http_is_followed(site, tmp_path):
    (path := tmp_path / "feed.xml").write_bytes(FEED)
    site.pages["/feed"] = lambda request: request.answer(status=302, Location=path.as_uri())
    for url in (path.as_uri(), f"{site.url}/feed"):
        with pytest.raises(BroadsheetError, match=r"http (and|or) https"):
            read_origin(url, Options(), {})


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nServer: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_the_time_limit_ends_a_slow_drip_of_headers_or_body(site, start):
    def drip(request):
        request.wfile.write(start)
        while request.wfile.write(b"x"):
            time.sleep(0.02)

    site.pages["/feed"] = drip
    with pytest.raises(BroadsheetError, match=r"took more than 0\.3 s"):
        read_origin(f"{site.url}/feed", Options(timeout=timedelta(seconds=0.3)), {})
