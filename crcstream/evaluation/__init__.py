"""Measures methods and features side by side on a folder of labelled faces."""
