"""Small feeds and files for the tests."""

import io


def rss(*items, link="https://www.example.org/"):
    channel = f"<title>Daily Planet</title><link>{link}</link><language>en-GB</language>"
    entries = "".join(f"<item>{item}</item>\n" for item in items)
    root = '<rss version="2.0" xmlns:dcterms="http://purl.org/dc/terms/">'
    return f"{root}<channel>{channel}\n{entries}</channel></rss>".encode()


def item(title, link, more=""):
    return f"<title>{title}</title><link>{link}</link>{more}"


def parquet(frame):
    frame.write_parquet(saved := io.BytesIO())
    return saved.getvalue()
