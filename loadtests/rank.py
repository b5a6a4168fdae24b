"""Times Rank, plain and explained, beside an empty gRPC call to the same server in the same run.

Every article of the log is live, each request is for another of its readers, and pages hold ten articles.
"""

import asyncio
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Annotated

import grpc
import numpy as np
import typer
import uvloop

from broadsheet.cli.launch import launched
from broadsheet.cli.replay import send_log
from broadsheet.client import AsyncClient, Client
from broadsheet.datasets.layout import read_through

ROUNDS = 20
CALLS_PER_ROUND = 100
CONCURRENT_CALLS = 32
LOAD_SECONDS = 5


def latencies(
    calls: dict[str, Callable[[str], object]], users: Sequence[str], rounds: int = ROUNDS
) -> dict[str, list[float]]:
    """Milliseconds per call. The kinds take turns, so that a noisy moment weighs on all alike."""
    timings: dict[str, list[float]] = {name: [] for name in calls}
    readers = cycle(users)
    for _ in range(1 + rounds):
        for name, call in calls.items():
            for _ in range(CALLS_PER_ROUND):
                user, start = next(readers), time.perf_counter()
                call(user)
                timings[name].append(1e3 * (time.perf_counter() - start))
    return {name: values[CALLS_PER_ROUND:] for name, values in timings.items()}


async def throughput(address: str, users: Sequence[str]) -> float:
    readers, end = cycle(users), time.monotonic() + LOAD_SECONDS

    async def browse(client: AsyncClient) -> int:
        pages = 0
        while time.monotonic() < end:
            pages += not (await client.rank(next(readers))).degraded
        return pages

    async with AsyncClient(address) as client:
        return sum(await asyncio.gather(*(browse(client) for _ in range(CONCURRENT_CALLS)))) / LOAD_SECONDS


def measure(address: str, users: Sequence[str], label: str) -> None:
    with Client(address) as client, grpc.insecure_channel(address) as channel:
        check: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(
            "/grpc.health.v1.Health/Check"
        )
        timings = latencies(
            {
                "empty call": lambda _: check(b""),
                "Rank": client.rank,
                "Rank, explained": lambda user: client.rank(user, explain=True),
            },
            users,
        )
    floor = np.median(timings["empty call"])
    for name, values in timings.items():
        p50, p99 = np.percentile(values, (50, 99))
        print(f"{label:<12}{name:<17}p50 {p50:5.2f} ms  p99 {p99:5.2f} ms  {p50 / floor:4.1f} x empty")
    print(
        f"{label:<12}{uvloop.run(throughput(address, users)):,.0f} Rank calls/s, {CONCURRENT_CALLS} at a time"
    )


def measure_features(address: str, users: Sequence[str], ids: Sequence[str]) -> None:
    with Client(address) as client:
        calls: dict[str, Callable[[str], object]] = {
            "diversity=0": partial(client.rank, diversity=0),
            "a wide section": partial(client.rank, sections="news"),
            "a narrow section": partial(client.rank, sections="golf"),
            "trending": partial(client.rank, order="trending"),
            "latest": partial(client.rank, order="latest"),
            "related": partial(client.rank, related_to=ids[0]),
            "page of 100": partial(client.rank, page_size=100),
            "page of 1,000": partial(client.rank, page_size=1_000),
            "1,000 of 5,000 named": partial(client.rank, candidate_ids=ids[:5_000]),
        }
        for name, call in calls.items():
            [timings] = latencies({name: call}, users, rounds=1).values()
            print(f"{name:<29}p50 {np.median(timings):5.2f} ms")


def main(
    bundle: Path,
    data: Path,
    device: str = "cpu",
    state: Annotated[
        Path | None, typer.Option(help="Keep the state here, and reuse it if it exists.")
    ] = None,
) -> None:
    log = read_through(data)
    users = log.splits[-1].impressions["user"].unique(maintain_order=True).to_list()
    print(f"{len(log.articles):,} articles, {len(users):,} readers")
    with tempfile.TemporaryDirectory() as scratch:
        state = state or Path(scratch) / "state"
        flags = ("--bundle", bundle, "--state", state, "--device", device)
        if not state.exists():
            with launched(*flags) as server, Client(server.address) as client:
                send_log(log, client, logged_only=False)
        for label, mode in (("one process", ()), ("--split", ("--split",))):
            start = time.perf_counter()
            with launched(*flags, *mode) as server:
                print(f"{label:<12}started in {time.perf_counter() - start:.1f} s")
                measure(server.address, users, label)
                if not mode:
                    measure_features(server.address, users, log.articles["id"].to_list())


if __name__ == "__main__":
    typer.run(main)
