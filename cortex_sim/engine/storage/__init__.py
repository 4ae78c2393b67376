"""The memory of a simulation, all of which the engine owns."""
