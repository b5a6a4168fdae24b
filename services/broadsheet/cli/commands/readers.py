"""`broadsheet reader`: one reader's data."""

from typing import Annotated

from typer import Argument, Option, Typer

from broadsheet.cli.commands.options import DEFAULT_ADDRESS, Address

app = Typer(help="Export, reset or erase a reader.", no_args_is_help=True, rich_markup_mode=None)

User = Annotated[str, Argument(help="The reader's id.")]


@app.command()
def export(user: User, address: Address = DEFAULT_ADDRESS) -> None:
    """Print all that shapes the reader's feed, as JSON."""
    from google.protobuf.json_format import MessageToJson

    from broadsheet.cli.connection import connected

    with connected(address) as client:
        data = client.export_user(user)
    print(MessageToJson(data, preserving_proto_field_name=True, always_print_fields_with_no_presence=True))


@app.command()
def reset(
    user: User,
    keep_choices: Annotated[bool, Option("--keep-choices", help="Keep follows and mutes.")] = False,
    address: Address = DEFAULT_ADDRESS,
) -> None:
    """Start the reader's feed afresh."""
    from broadsheet.cli.connection import connected

    with connected(address) as client:
        client.reset_user(user, keep_choices=keep_choices)
    print(f"Reset {user}")


@app.command()
def erase(user: User, address: Address = DEFAULT_ADDRESS) -> None:
    """Delete the reader and every id merged into it, for good."""
    from broadsheet.cli.connection import connected

    with connected(address) as client:
        client.erase_user(user)
    print(f"Erased {user}")
