"""`broadsheet ingest`."""

from typing import Annotated, Literal

from typer import Argument, Option

from broadsheet.cli.commands.options import (
    DEFAULT_ADDRESS,
    Address,
)


def ingest(
    origin: Annotated[
        str,
        Argument(
            metavar="FILE_OR_URL",
            help="An RSS or Atom feed, or a file of CSV, JSON Lines, Parquet or MIND's news.tsv.",
        ),
    ],
    address: Address = DEFAULT_ADDRESS,
    every: Annotated[str | None, Option(help="Read it again at this interval, such as 5m.")] = None,
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=NAME", help="Take a field from this column. Repeatable.")
    ] = None,
    ignore_column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave this column out. Repeatable.")
    ] = None,
    category: Annotated[str, Option(help="For articles that have none.")] = "",
    source: Annotated[str, Option(help="Likewise.")] = "",
    language: Annotated[str, Option(help="Likewise.")] = "",
    entitlement: Annotated[str, Option(help="For articles not marked as either free or paid.")] = "",
    expire_after: Annotated[
        str | None, Option(help="For articles with no expiry: this long after publication, such as 7d.")
    ] = None,
    skip_untitled: Annotated[
        bool, Option("--skip-untitled", help="Leave out articles with no title.")
    ] = False,
    time_zone: Annotated[str, Option(help="For times that name none, such as Europe/Oslo.")] = "UTC",
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read a date such as 01/02/2024.")
    ] = None,
    timeout: Annotated[str, Option(help="The longest that a download may take in all.")] = "30s",
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the articles as JSON Lines, and send nothing.")
    ] = False,
) -> None:
    """Send the articles of a feed or a file to a server. Repeating it changes nothing."""
    from broadsheet.cli.durations import parse_duration
    from broadsheet.cli.ingest import run
    from broadsheet.ingest import options

    chosen = options.Options(
        columns=options.named_columns(column or []),
        ignored=ignore_column or [],
        category=category,
        source=source,
        language=language,
        entitlement=entitlement,
        expire_after=None if expire_after is None else parse_duration("--expire-after", expire_after),
        skip_untitled=skip_untitled,
        zone=options.time_zone(time_zone),
        date_order=date_order,
        timeout=parse_duration("--timeout", timeout, bare="s"),
    )
    interval = None if every is None else parse_duration("--every", every, bare="s")
    run(origin, chosen, None if dry_run else address, interval)
