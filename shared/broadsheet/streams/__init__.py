"""Durable, ordered streams of keyed records."""
