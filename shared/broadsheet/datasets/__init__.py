"""Readers for click logs and tables."""
