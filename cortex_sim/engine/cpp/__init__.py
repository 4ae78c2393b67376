"""Prints operations as C++, joins them into one step loop, and runs that."""
