"""Runs operations with NumPy: those too small to be worth a compile, and calls of Python."""
