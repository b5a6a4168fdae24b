"""The articles, held in memory as columns."""
