"""Offline: replays a log through the serving code and reports how well bundles rank."""
