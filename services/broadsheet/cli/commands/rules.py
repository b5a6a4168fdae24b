"""`broadsheet rules`: editors' pins, boosts and blocks."""

import getpass
from typing import Annotated

from typer import Argument, Option, Typer

from broadsheet.cli.commands.options import DEFAULT_ADDRESS, Address

app = Typer(
    help="Pin, boost and block articles, and see who did.", no_args_is_help=True, rich_markup_mode=None
)

Target = Annotated[str | None, Argument(help="An article's id; or name --topic or --source instead.")]
Label = Annotated[str | None, Option(help="Apply it to all of these articles.")]
Until = Annotated[
    str | None,
    Option(help="A duration such as 2h, or a time with its zone. By default 24h, or for a block never."),
]
Editor = Annotated[
    str, Option(default_factory=getpass.getuser, show_default="your login", help="Who you are.")
]
Note = Annotated[str, Option(help="Why, for the audit trail.")]


@app.command()
def pin(
    article: Annotated[str, Argument(help="The article's id.")],
    editor: Editor,
    place: Annotated[int, Option(help="The first is 1.")] = 1,
    until: Until = None,
    note: Note = "",
    address: Address = DEFAULT_ADDRESS,
) -> None:
    """Hold an article at one place of every feed."""
    from broadsheet.cli.desk import set_rule

    set_rule(address, editor, note, until, article_id=article, pin=place)


@app.command()
def boost(
    editor: Editor,
    article: Target = None,
    topic: Label = None,
    source: Label = None,
    factor: Annotated[float, Option(help="Multiplies the model's odds; under 1 lowers them.")] = 3,
    until: Until = None,
    note: Note = "",
    address: Address = DEFAULT_ADDRESS,
) -> None:
    """Raise or lower an article, a topic or a source."""
    from broadsheet.cli.desk import set_rule

    set_rule(address, editor, note, until, article_id=article, topic=topic, source=source, boost=factor)


@app.command()
def block(
    editor: Editor,
    article: Target = None,
    topic: Label = None,
    source: Label = None,
    until: Until = None,
    note: Note = "",
    address: Address = DEFAULT_ADDRESS,
) -> None:
    """Keep an article, a topic or a source out of every list."""
    from broadsheet.cli.desk import set_rule

    set_rule(address, editor, note, until, article_id=article, topic=topic, source=source, block=True)


@app.command()
def remove(
    rule: Annotated[str, Argument(help="Its id, as `list` shows it.")],
    editor: Editor,
    note: Note = "",
    address: Address = DEFAULT_ADDRESS,
) -> None:
    """End a rule."""
    from broadsheet.cli.desk import remove_rule

    remove_rule(address, rule, editor, note)


@app.command("list")
def list_rules(address: Address = DEFAULT_ADDRESS) -> None:
    """Show the rules in force."""
    from broadsheet.cli.desk import show_rules

    show_rules(address)


@app.command()
def audit(
    last: Annotated[int, Option(min=1, help="How many changes to show.")] = 50,
    address: Address = DEFAULT_ADDRESS,
) -> None:
    """Show who changed which rule, newest first."""
    from broadsheet.cli.desk import show_changes

    show_changes(address, last)
