"""The Brian2 device ``"cortex"``: code generation, cache and step loop. It knows no model."""

from brian2.devices.device import all_devices

from cortex_sim.compiler import CompilerError
from cortex_sim.engine.adapter import corrections
from cortex_sim.engine.device import CortexDevice

__all__ = ["CompilerError", "CortexDevice"]

corrections.apply()
all_devices["cortex"] = CortexDevice()
