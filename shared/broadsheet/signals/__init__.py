"""Live signals. Serving, training and evaluation all compute them with this code."""
