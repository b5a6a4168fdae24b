"""A trained model as an immutable folder, and the code that runs it without torch."""
