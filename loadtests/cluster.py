"""Times the cluster of `make cluster-up`: how soon a click shows in a feed, and how fast events drain.

The traffic is synthetic: 2,000 articles, 5,000 readers, and two impressions of ten headlines to a click.
"""

import asyncio
import itertools
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
import typer
import uvloop
from kafka import KafkaProducer
from valkey import Valkey

from broadsheet.cli.launch import Launched, launched
from broadsheet.client import Article, AsyncClient, Client, Event, click, impression
from deploy.local import cluster
from deploy.local.namespaces import KAFKA, VALKEY, scratch_namespace

ARTICLES, READERS = 2_000, 5_000
BACKLOG = 150_000
RATE = 500
LOAD_SECONDS = 100  # past the lag of a minute, so that counts are being published too
PROBES_PER_SECOND = 10
PAGES = 3_000


def synthetic_events() -> Iterator[Event]:
    rng = np.random.default_rng(0)
    for number in itertools.count():
        user, shown = f"reader-{rng.integers(READERS)}", (ARTICLES * rng.random(10) ** 3).astype(int)
        yield impression(user, map(str, shown)) if number % 3 else click(user, str(shown[0]))


@contextmanager
def cpu_cost(processes: Mapping[str, int], count: int, unit: str) -> Iterator[None]:
    """Prints the CPU time that each process spent, per unit of work."""

    def spent() -> dict[str, float]:
        return {name: sum(psutil.Process(pid).cpu_times()[:2]) for name, pid in processes.items()}

    before = spent()
    yield
    costs = (f"{name} {1e3 * (seconds - before[name]) / count:.3f}" for name, seconds in spent().items())
    print(f"  CPU ms per {unit}: {', '.join(costs)}")


def drain(encoder: Launched, namespace: str, events: Iterator[Event], processes: Mapping[str, int]) -> None:
    """Gateways produce a backlog while the encoder is paused. They date it, so that it counts at once."""
    process = psutil.Process(encoder.process.pid)
    with (
        closing(KafkaProducer(bootstrap_servers=KAFKA, linger_ms=50)) as producer,
        Valkey.from_url(VALKEY) as valkey,
    ):

        def applied() -> int:
            keys = (f"{namespace}:partition:{number}" for number in range(12))
            return sum(int(valkey.hget(key, "offset") or 0) for key in keys)

        process.suspend()
        for event in itertools.islice(events, BACKLOG):
            event.event_time.FromSeconds(int(time.time()) - 120)
            producer.send(f"{namespace}.events", event.SerializeToString(), event.user_id.encode())
        producer.flush()
        with cpu_cost(processes, BACKLOG, "event"):
            process.resume()
            start = time.perf_counter()
            while applied() < BACKLOG and time.perf_counter() - start < 300:
                time.sleep(0.1)
            print(f"One encoder drains {applied() / (time.perf_counter() - start):,.0f} events/s")
        stored = sum(valkey.memory_usage(key) for key in valkey.scan_iter(f"{namespace}:reader:*", 1_000))
        print(f"  Valkey holds {stored / BACKLOG:.0f} bytes per event")


async def click_to_feed(encoder: str, ranking: str, events: Iterator[Event]) -> None:
    """From sending a click on the top article until a feed comes back without it. The load is open-loop."""
    async with AsyncClient(encoder) as writer, AsyncClient(ranking) as reader, asyncio.TaskGroup() as tasks:
        delays = []

        async def probe(user: str) -> None:
            top = (await reader.rank(user)).items[0].article_id
            start = time.perf_counter()
            await writer.record_events([click(user, top)])
            while top in [item.article_id for item in (await reader.rank(user)).items]:
                await asyncio.sleep(0.002)
            delays.append(1e3 * (time.perf_counter() - start))

        start, sent = time.perf_counter(), []
        for tick in range(100 * LOAD_SECONDS):
            await asyncio.sleep(start + tick / 100 - time.perf_counter())
            sent.append(tasks.create_task(writer.record_events(list(itertools.islice(events, RATE // 100)))))
            if tick * PROBES_PER_SECOND % 100 < PROBES_PER_SECOND:
                sent.append(tasks.create_task(probe(f"reader-{tick % READERS}")))  # type: ignore[arg-type]
        async with asyncio.timeout(60):
            await asyncio.gather(*sent)
        rate = RATE * LOAD_SECONDS / (time.perf_counter() - start)
    p50, p99 = np.percentile(delays, (50, 99))
    print(f"Click to feed at {rate:.0f} events/s: p50 {p50:.0f} ms, p99 {p99:.0f} ms, {len(delays)} clicks")


async def browse(ranking: str) -> None:
    async with AsyncClient(ranking) as client:
        for first in range(0, PAGES, 10):
            await asyncio.gather(*(client.rank(f"reader-{first + n}", explain=True) for n in range(10)))


def main(bundle: Path) -> None:
    with ExitStack() as stack:
        settings = stack.enter_context(scratch_namespace())
        os.environ.update({f"BROADSHEET_{name.upper()}": value for name, value in settings.items()})
        servers: dict[str, Launched] = {}
        for name in ("encoder", "retrieval", "explanation", "ranking"):
            peers = [f"--{peer}-address={server.address}" for peer, server in servers.items()]
            servers[name] = stack.enter_context(launched(name, "--bundle", bundle, "--device", "cpu", *peers))
        processes = {name: server.process.pid for name, server in servers.items()}
        processes |= {
            daemon.folder.name: daemon.process.pid for daemon in cluster.running() if daemon.process
        }
        with Client(servers["encoder"].address) as client:
            client.upsert_articles(
                Article(id=str(n), title=f"Story {n} of desk {n % 20}", category=f"desk-{n % 20}")
                for n in range(ARTICLES)
            )

        events = synthetic_events()
        drain(servers["encoder"], settings["namespace"], events, processes)
        time.sleep(12)  # the last of the backlog's counts are published within ten seconds
        with cpu_cost(processes, RATE * LOAD_SECONDS, "event, probes included"):
            uvloop.run(click_to_feed(servers["encoder"].address, servers["ranking"].address, events))
        print("Explained pages, ten at a time")
        with cpu_cost(processes, PAGES, "page"):
            uvloop.run(browse(servers["ranking"].address))
        start = time.perf_counter()
        with launched("retrieval", "--bundle", bundle, "--device", "cpu"):
            print(f"A new retrieval replica catches up in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    typer.run(main)
