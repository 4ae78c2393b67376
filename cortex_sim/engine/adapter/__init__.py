"""The only code that knows Brian2's private names.

It turns Brian2's objects into the typed operations of `cortex_sim.engine.ir`, and does to those
objects what Brian2's own run would. ``tests/engine/test_brian2_contract.py`` checks what each
private name is taken to mean, and that no other code uses one.
"""
