"""Options that several commands take."""

from typing import Annotated

from typer import Option

DEFAULT_ADDRESS = "127.0.0.1:50051"

Address = Annotated[str, Option(help="The server's HOST:PORT.")]
