"""The encoder: text into article vectors, events into user state and counts. The only writer."""
