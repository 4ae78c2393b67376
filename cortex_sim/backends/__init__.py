"""Runs a network on a backend, and leaves Brian2's global state as it found it."""

from cortex_sim.backends.scope import BACKENDS, use_backend

__all__ = ["BACKENDS", "use_backend"]
