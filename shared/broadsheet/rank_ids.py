"""A page's id begins with its time, by which the served log is searched."""

import secrets


def new_rank_id(time: float) -> str:
    return f"{int(time * 1_000):012x}{secrets.token_hex(10)}"


def time_of(rank_id: str) -> float | None:
    try:
        return int.from_bytes(bytes.fromhex(rank_id)[:6]) / 1_000
    except ValueError:
        return None
