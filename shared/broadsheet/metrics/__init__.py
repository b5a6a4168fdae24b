"""Measures of rankings, on plain arrays or lists.

`accuracy` judges scores against clicks. The other modules judge `lists`: one list of article numbers per
reader, best first, as nested lists of any lengths or as an array [lists, places] padded at the end with -1.
An article's number is its index in the per-article arrays beside it. A list that cannot be judged gets NaN,
or null in a table, and no lists give an empty result. Bad input raises `MetricError`, a `ValueError`.
"""
