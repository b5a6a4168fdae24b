"""Page tokens. A token lists the articles already served, so any replica can continue the feed."""

import base64
import zlib

from broadsheet import limits
from broadsheet.arrays import NO_KEYS, Ints, unpack_keys
from broadsheet.errors import InvalidArgumentError

_VERSION = b"\x01"


def _seal(packed: bytes, user_id: str) -> bytes:
    """Catches a mistake, not a forgery: all that a forged token can do is hide articles from its own page."""
    return _VERSION + zlib.crc32(packed + user_id.encode()).to_bytes(4)


def page_token(served: Ints, user_id: str) -> str:
    packed = served.tobytes()
    return base64.urlsafe_b64encode(_seal(packed, user_id) + packed).decode()


def served_keys(token: str, user_id: str) -> Ints:
    if not token:
        return NO_KEYS
    try:
        decoded = base64.urlsafe_b64decode(token)
    except ValueError:
        decoded = b""
    seal, packed = decoded[:5], decoded[5:]
    if seal != _seal(packed, user_id) or len(packed) % 8 or len(packed) >= 8 * limits.FEED_DEPTH:
        raise InvalidArgumentError("page_token", "is not a next_page_token of this user's feed")
    return unpack_keys(packed)
