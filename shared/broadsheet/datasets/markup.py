"""Turns HTML into plain text, and leaves plain text such as "a < b" or "AT&T" as it is."""

import html
import re
from html.entities import html5

from selectolax.lexbor import LexborHTMLParser

_BLOCKS = "p|div|br|hr|li|ul|ol|dl|dt|dd|h[1-6]|table|tr|td|th|blockquote|pre|figure|figcaption|section"
# An end tag, a comment, a tag with an attribute, or a tag that is often left open. "a<b and c>d" is none.
_MARKUP = re.compile(
    r"</[a-z][\w:-]*\s*>|<!--|<[a-z]\w*\s+[\w:-]+=[^<>]*>|<(?:br|hr|p|li|b|i|em|strong)\s*/?>", re.IGNORECASE
)
_BREAK = re.compile(rf"<(?=/?(?:{_BLOCKS})\b)", re.IGNORECASE)
# HTML would also decode a name without its semicolon, which makes "Print&copy" "Print©".
_REFERENCE = re.compile(r"&(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,32};)")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ufeff]")
_HIDDEN = ["script", "style", "template", "noscript", "iframe", "svg"]
_MOST_TAGS = 5_000  # parsing takes time in the square of the depth of nesting


def plain_text(text: str) -> str:
    """On one line, with single spaces."""
    if "<" in text and _MARKUP.search(text):
        start = "<".join(text.split("<", _MOST_TAGS + 1)[: _MOST_TAGS + 1])
        document = LexborHTMLParser(_BREAK.sub(" <", start))
        document.strip_tags(_HIDDEN, recursive=True)
        text = document.body.text() if document.body else ""
    elif "&" in text:
        text = _REFERENCE.sub(_character, text)
    return " ".join(_CONTROLS.sub("", text).split())


def _character(reference: re.Match[str]) -> str:
    name = reference[1]
    return html.unescape(reference[0]) if name.startswith("#") else html5.get(name, reference[0])
