from datetime import datetime

import pytest

from broadsheet.client import Article
from broadsheet.datasets.markup import plain_text
from broadsheet.errors import BroadsheetError
from tests.ingest.samples import item, rss

ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="da"><link href="https://example.dk/"/>
<entry><id>tag:1</id><title>Ny bro</title><link href="/a"/><updated>2024-02-01T00:00:00Z</updated>
<published>2024-01-31T10:00:00+01:00</published><category term="7" label="Trafik"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>Den</p><p>åbner</p></div></content></entry>
<entry xml:lang="en"><id>2</id><title>New bridge</title></entry></feed>"""


def test_an_rss_item_takes_its_source_and_language_from_the_feed(read):
    more = '<guid isPermaLink="false">007</guid><description>&lt;p&gt;AT&amp;amp;T&lt;/p&gt;</description>'
    unnamed, named = read(b"\n" + rss(item("A &lt; b", "/a", more), item("B", "/b")))
    assert named == Article(
        id="007",
        title="A < b",
        summary="AT&T",
        url="https://www.example.org/a",
        source="example.org",
        language="en-GB",
    )
    assert unnamed.id == "https://www.example.org/b"


def test_an_atom_entry_is_read_with_its_own_language(read):
    english, danish = read(ATOM)
    assert (danish.id, danish.url, danish.summary) == ("tag:1", "https://example.dk/a", "Den åbner")
    assert (danish.category, danish.publish_time.ToDatetime()) == ("Trafik", datetime(2024, 1, 31, 9))
    assert (danish.language, english.language, english.url) == ("da", "en", "")


def test_a_period_of_validity_gives_the_embargo_and_the_expiry(read):
    valid = "<dcterms:valid>start=2030-01-01; end=2030-02-01; scheme=W3C-DTF</dcterms:valid>"
    [article] = read(rss(item("A", "/a", f"<pubDate>1 Jan 2024</pubDate>{valid}")))
    assert (article.publish_time.ToDatetime().year, article.expire_time.ToDatetime().month) == (2030, 2)


@pytest.mark.parametrize(
    ("link", "tags", "topics"),
    [
        ("/sport/2024/jan/31/a", ["Ann Lee", "Sport"], ("sport", "", ["Ann Lee"])),
        ("/en-gb/sport/golf/article/a", [], ("sport", "golf", [])),
        ("/2024/01/31/a-slug/", ["Mobile", "DP", "Nokia"], ("Mobile", "", ["Nokia"])),
        ("/a", ["Uncategorized", "one-off"], ("", "", ["one-off"])),
        ("https://tracker.example.com/click/a", ["Sport &gt; Golf"], ("Sport", "Golf", [])),
    ],
)
def test_sections_become_topics_and_other_tags_entities(read, link, tags, topics):
    [article] = read(rss(item("A", link, "".join(f"<category>{tag}</category>" for tag in tags))))
    assert (article.category, article.subcategory, article.entities) == topics


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (rss(item("A", "/a"), item("B", "/b"))[:-30], "line 3: the feed is cut short"),
        (rss(item("A & B", "/a")), "line 2: .*not well-formed"),
        (b"<!DOCTYPE html><html><body><p>Sign in", "a web page, not a feed"),
        (b"<urlset/>", "neither RSS nor Atom"),
        (b'<!DOCTYPE rss [<!ENTITY a "b">]>' + rss(item("&a;", "/a")), "declares XML entities"),
        (b'<!DOCTYPE rss [<!ENTITY a SYSTEM "a.txt">]>' + rss(item("&a;", "/a")), "declares XML entities"),
        (rss(item("A", "/a"), "<title>B</title>"), "item 2: id: is missing"),
        (rss(item("A", "/a", "<pubDate>soon</pubDate>")), "item 1: has the time 'soon'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_feed_gives_an_error_and_no_articles(read, content, problem):
    with pytest.raises(BroadsheetError, match=problem):
        read(content)


@pytest.mark.parametrize("text", ["a < b", "AT&T", "a<b and c>d", "List<String>", "Print&copy", "I <3 you"])
def test_plain_text_that_resembles_html_survives(text):
    assert plain_text(text) == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One</p><p>t<b>w</b>o<br>three", "One two three"),
        ("<script>x()</script><p>a < b &amp; c<!-- d --></p><style>p {}</style>", "a < b & c"),
        ('<img src="a.png" alt="b">Caf&eacute;&nbsp;&#8217;', "Café ’"),
        ("&lt;b&gt; is a tag", "<b> is a tag"),
    ],
)
def test_html_becomes_the_text_that_a_reader_sees(html, text):
    assert plain_text(html) == text


@pytest.mark.parametrize(
    ("name", "count", "source", "section"),
    [
        ("guardian.rss", 55, "theguardian.com", "world"),
        ("TechCrunch.xml", 20, "techcrunch.com", "Gadgets"),
        ("heise.atom", 15, "heise.de", "developer"),
    ],
)
def test_a_real_feed_is_read_whole_and_its_articles_share_sections(
    read, real_data, name, count, source, section
):
    articles = read((real_data / "feeds" / name).read_bytes())
    categories = [article.category for article in articles]
    assert (len(articles), {article.source for article in articles}) == (count, {source})
    assert categories.count(section) > 3
    assert len(set(categories)) < count / 2
    assert not any("</" in article.summary for article in articles)
