"""Benchmarks. They send load to loopback only, bounded in count and time."""
