"""A command's connection to a running server."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from broadsheet.client import Client
from broadsheet.errors import BroadsheetError


@contextmanager
def connected(address: str) -> Iterator[Client]:
    with Client(address, timeout=30) as client:
        try:
            yield client
        except grpc.RpcError as error:
            raise BroadsheetError(f"{address} answered {error.code().name}: {error.details()}") from error
