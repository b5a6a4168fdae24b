"""Retrieval: from a user vector to eligible candidates."""
