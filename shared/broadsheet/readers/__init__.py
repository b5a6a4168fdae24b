"""What is remembered of a reader, and what the model makes of it."""
