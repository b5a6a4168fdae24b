"""Explanation: exact Shapley values, and a sentence that they bear out."""
