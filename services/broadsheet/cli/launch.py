"""Runs `broadsheet serve` as a child process, for the demo and the benchmarks."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from broadsheet.errors import BroadsheetError


@dataclass(frozen=True)
class Launched:
    process: subprocess.Popen[str]
    address: str


@contextmanager
def launched(*arguments: object) -> Iterator[Launched]:
    """Yields once the server answers, and stops it afterwards. It takes a free port unless given one."""
    command = [sys.executable, "-m", "broadsheet.cli", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            if not (announcement := process.stdout.readline()):
                raise BroadsheetError("the server did not start")
            yield Launched(process, announcement.split()[-1])
        finally:
            process.terminate()
