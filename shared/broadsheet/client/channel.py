"""How a channel finds, balances over and retries replicas."""

import json

from broadsheet import limits

_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    # Safe for every method: each write is idempotent, or carries ids by which a repeat is known.
    "methodConfig": [
        {
            "name": [{}],
            "retryPolicy": {
                "maxAttempts": 3,
                "initialBackoff": "0.002s",
                "maxBackoff": "0.02s",
                "backoffMultiplier": 3,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        }
    ],
    "retryThrottling": {"maxTokens": 50, "tokenRatio": 0.5},
}

OPTIONS = (
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.enable_http_proxy", 0),
)


def target(address: str) -> str:
    """A gRPC target for HOST:PORT, which may resolve to many replicas, or for IP:PORT,IP:PORT,..."""
    return f"ipv4:{address.replace(' ', '')}" if "," in address else address
