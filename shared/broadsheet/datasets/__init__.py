"""Readers for click logs."""
