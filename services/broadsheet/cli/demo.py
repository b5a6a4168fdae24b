"""`broadsheet demo`."""

import tempfile
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from broadsheet.cli import gateway, train
from broadsheet.cli.launch import launched
from broadsheet.cli.replay import send_log
from broadsheet.client import Article, Client, click
from broadsheet.datasets.layout import read_through
from broadsheet.datasets.synthetic import write_newsroom

_READER = "demo-reader"
_PAGE = 8
_CLICKS = 3

console = Console(markup=False, highlight=False, emoji=False)


def run(data: Path | None, *, stay: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="broadsheet-demo-") as scratch:
        work = Path(scratch)
        if data is None:
            console.print("The newsroom is synthetic: its headlines, readers and clicks are made up.")
            write_newsroom(data := work / "newsroom")
        log = read_through(data)
        train.run(data, work / "bundle")
        with (
            launched("--bundle", work / "bundle", "--state", work / "state") as server,
            Client(server.address) as client,
        ):
            send_log(log, client, logged_only=True)
            articles = {article.id: article for article in log.article_messages()}
            first_page = _show(client, articles, "A new reader’s feed")
            chosen = _minority_interest(client, articles, first_page)
            client.record_events(click(_READER, article.id) for article in chosen)
            console.print("\nThe reader scrolls on and opens:", style="bold")
            for article in chosen:
                console.print(f"  {article.title}")
            _show(client, articles, "The very next feed")
            if stay:
                console.print("\nNow read it yourself, in a browser. Ctrl-C ends the demo.", style="bold")
                gateway.run(server.address, "127.0.0.1", 0)
            else:
                console.print("\nWith --stay, the demo goes on to serve its front page.")


def _topic(article: Article) -> str:
    return article.subcategory or article.category


def _minority_interest(
    client: Client, articles: dict[str, Article], first_page: list[Article]
) -> list[Article]:
    """Articles from further down the feed, on the commonest topic that the first page has least of."""
    further = [articles[item.article_id] for item in client.rank(_READER, page_size=100).items]
    on_first_page, counts = Counter(map(_topic, first_page)), Counter(map(_topic, further))
    topic = max(counts, key=lambda name: (counts[name] > _CLICKS, -on_first_page[name], counts[name]))
    return [article for article in further if _topic(article) == topic][-_CLICKS:]


def _show(client: Client, articles: dict[str, Article], heading: str) -> list[Article]:
    items = client.rank(_READER, page_size=_PAGE, explain=True).items
    table = Table(
        "Topic", "Headline and reason", "Score", title=heading, title_style="bold", title_justify="left"
    )
    for item in items:
        story = Text.assemble((item.title, "bold"), "\n", (item.explanation.text, "dim"))
        table.add_row(Text(_topic(articles[item.article_id])), story, f"{item.score:.2f}")
    console.print()
    console.print(table)
    return [articles[item.article_id] for item in items]
