"""Ranking: calls the other services, scores the candidates and composes the page."""
