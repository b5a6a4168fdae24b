"""A gateway as a child process, and the articles behind it."""

import signal
import subprocess
import sys
from contextlib import contextmanager

from broadsheet.client import Article
from broadsheet.gateway.visitors import COOKIE, reader_id
from tests.harness import NOW, articles, at

MARKUP = '<img src=x onerror="window.ran=1"></text><script>window.ran=1</script> &amp; <b>bold</b>'


def stock():
    """The harness's articles, a few that are hostile, one with a link and one behind a paywall."""
    made = articles()
    for number, article in enumerate(made):
        article.source, article.summary = ("desk", "wire")[number % 2], f"More on {article.id}."
    odd = {"category": "odd", "publish_time": at(NOW - 30 * 86_400)}
    return [
        *made,
        Article(id="markup", title=MARKUP, summary=MARKUP, source=MARKUP, subcategory=MARKUP, **odd),
        Article(id="script", title="A link that runs", url="javascript:window.ran=1", **odd),
        Article(id="spaced", title="Hidden behind white space", url=" java\tscript:window.ran=1", **odd),
        Article(id="linked", title="An ordinary story", url="https://news.example/story", **odd),
        Article(id="paid", title="For subscribers only", entitlement="premium", **odd),
    ]


def reader_of(visitor):
    return reader_id(visitor.cookies[COOKIE])


@contextmanager
def front_page(*arguments):
    """Yields a command's URL and what it printed before. It must end cleanly on Ctrl-C."""
    command = [sys.executable, "-m", "broadsheet.cli", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while not (line := process.stdout.readline()).startswith("The front page is at"):
                assert line, "it ended without serving"
                printed += line
            yield line.split()[-1], printed
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
