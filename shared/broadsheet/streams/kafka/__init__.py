"""Streams in a cluster: a Kafka topic each."""
