"""The typed form of a model, from which both the C++ and the NumPy paths work.

Nothing here knows of Brian2. An expression gets its meaning once, when it is parsed into these
nodes, so the meaning cannot depend on which path runs it.
"""
