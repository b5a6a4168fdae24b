"""What a reader is stored under."""

from hashlib import blake2b


def reader_name(user_id: str) -> str:
    """A hash, so that a deletion's own record does not keep the id."""
    return blake2b(user_id.encode(), digest_size=16).hexdigest()
