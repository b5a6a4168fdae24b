"""The `broadsheet` command. Each command imports what it needs, so that --help is instant."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from broadsheet.cli import readers, rules
from broadsheet.cli.options import DEFAULT_ADDRESS, Address
from broadsheet.errors import BroadsheetError

app = typer.Typer(
    help="A news recommender that gives the true reason for every article.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(rules.app, name="rules")
app.add_typer(readers.app, name="reader")

_TRAIN_MODULES = {"torch", "transformers", "onnx", "onnxscript"}


class DeviceChoice(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class Model(StrEnum):
    glass = "glass"


class Protocol(StrEnum):
    replay = "replay"


class Service(StrEnum):
    encoder = "encoder"
    retrieval = "retrieval"
    ranking = "ranking"
    explanation = "explanation"


_DATA_HELP = "A folder laid out as MIND or EB-NeRD."
Data = Annotated[Path, Argument(help=_DATA_HELP)]
DeviceOption = Annotated[DeviceChoice, Option(help="auto takes a GPU if one can be used.")]
Split = Annotated[str | None, Option(help="The split's folder name. By default, dev or validation.")]


@app.command()
def train(
    out: Annotated[Path, Option(help="The bundle folder to make.")],
    data: Annotated[Path | None, Argument(help=f"{_DATA_HELP} Without it, the starter bundle.")] = None,
    model: Model = Model.glass,
    text_model: Annotated[str | None, Option(help="A sentence-transformers name or folder.")] = None,
    epochs: Annotated[int, Option(min=1, help="The most epochs; training stops when it stops gaining.")] = 16,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    device: DeviceOption = DeviceChoice.auto,
) -> None:
    """Train a model on a click log and write it as a bundle."""
    _check_unused(out, "a bundle")
    from broadsheet.cli.train import run

    run(data, out, text_model, epochs, seed, device)


@app.command()
def evaluate(
    bundle: Annotated[Path, Argument(help="A folder that `train` wrote.")],
    data: Data,
    out: Annotated[Path, Option(help="The folder for metrics.json, prediction.txt and report.html.")],
    protocol: Protocol = Protocol.replay,
    split: Split = None,
    device: DeviceOption = DeviceChoice.auto,
) -> None:
    """Measure a bundle on a click log, through the serving code."""
    from broadsheet.cli.evaluate import run

    run(bundle, data, out, split, device)


@app.command()
def serve(
    service: Annotated[Service | None, Argument(help="Run this service alone. By default, all four.")] = None,
    bundle: Annotated[Path | None, Option(help="A folder that `train` wrote. Required.")] = None,
    state: Annotated[
        Path | None, Option(help="The folder for durable state. [default: broadsheet-state]")
    ] = None,
    host: Annotated[str | None, Option(help="[default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="0 takes any free port. [default: 50051]")] = None,
    split: Annotated[bool, Option("--split", help="Run the four services as four processes.")] = False,
    device: Annotated[DeviceChoice | None, Option(help="[default: auto]")] = None,
    insecure: Annotated[bool, Option("--insecure", help="Allow a host other than loopback.")] = False,
    metrics_port: Annotated[
        int | None, Option(help="For Prometheus; with --split, the first of four.")
    ] = None,
    kafka: Annotated[str | None, Option(help="Join the cluster on these brokers: HOST:PORT,...")] = None,
    valkey: Annotated[str | None, Option(help="The cluster's user state: valkey://HOST:PORT.")] = None,
    encoder_address: Annotated[str | None, Option(help="For ranking alone: HOST:PORT,...")] = None,
    retrieval_address: Annotated[str | None, Option(help="Likewise.")] = None,
    explanation_address: Annotated[str | None, Option(help="Likewise.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
) -> None:
    """Serve feeds over gRPC until SIGTERM or Ctrl-C."""
    # A request's arrays are small, so thread pools only cost time. This must precede importing NumPy.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    from broadsheet.cli.serve import run
    from broadsheet.settings import load_settings

    settings = load_settings(
        config,
        bundle=bundle,
        state=state,
        host=host,
        port=port,
        device=device and device.value,
        insecure=insecure or None,
        metrics_port=metrics_port,
        kafka=kafka,
        valkey=valkey,
        encoder_address=encoder_address,
        retrieval_address=retrieval_address,
        explanation_address=explanation_address,
    )
    run(settings, service and service.value, split)


@app.command()
def ingest(
    origin: Annotated[
        str,
        Argument(
            metavar="FILE_OR_URL",
            help="An RSS or Atom feed, or a file of CSV, JSON Lines, Parquet or MIND's news.tsv.",
        ),
    ],
    address: Annotated[str, Option(help="The server's HOST:PORT.")] = "127.0.0.1:50051",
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
    from broadsheet.cli.ingest import run
    from broadsheet.ingest import options

    chosen = options.Options(
        columns=options.named_columns(column or []),
        ignored=ignore_column or [],
        category=category,
        source=source,
        language=language,
        entitlement=entitlement,
        expire_after=None if expire_after is None else options.duration("--expire-after", expire_after),
        skip_untitled=skip_untitled,
        zone=options.time_zone(time_zone),
        date_order=date_order,
        timeout=options.duration("--timeout", timeout, bare="s"),
    )
    interval = None if every is None else options.duration("--every", every, bare="s")
    run(origin, chosen, None if dry_run else address, interval)


@app.command()
def replay(
    data: Data,
    address: Address = DEFAULT_ADDRESS,
    split: Split = None,
) -> None:
    """Send a log's articles and events to a server, shifted so that the log ends now."""
    from broadsheet.cli.replay import run

    run(data, address, split)


@app.command()
def demo(
    data: Annotated[Path | None, Argument(help=f"{_DATA_HELP} By default, a synthetic one.")] = None,
) -> None:
    """Train, serve, and show a reader's feed before and after some clicks."""
    from broadsheet.cli.demo import run

    run(data)


@app.command()
def export(
    out: Annotated[Path, Option(help="The folder to make, for events.jsonl and pages.jsonl.")],
    user: Annotated[str | None, Option(help="Only this reader, with the ids merged into it.")] = None,
    state: Annotated[
        Path | None, Option(help="The server's state folder. [default: broadsheet-state]")
    ] = None,
    kafka: Annotated[str | None, Option(help="Or the cluster's brokers: HOST:PORT,...")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
) -> None:
    """Write the logged events and served pages as JSON Lines, without erased readers."""
    _check_unused(out, "an export")
    from broadsheet.cli.export import run
    from broadsheet.settings import load_settings

    run(load_settings(config, bundle=Path(), state=state, kafka=kafka), out, user)


def _check_unused(out: Path, what: str) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BroadsheetError(f"{out} exists already; {what} is never overwritten, so choose a new folder")


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Threads that spin while they wait make training many times slower on a machine with other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        app()
    except (BroadsheetError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        extras = "cpu,train" if module in _TRAIN_MODULES or sys.argv[1] in ("train", "demo") else "cpu"
        sys.exit(
            f'error: {module} is not installed; install Broadsheet with its extras: pip install ".[{extras}]"'
        )
