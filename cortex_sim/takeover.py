"""Puts our device in the place of Brian2's own, in this process and in those that it starts."""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from wrapt import register_post_import_hook

_SETTINGS = "CORTEX_SIM_RUN"
_CHILD_SITE = Path(__file__).parent / "cli" / "child_site"


@dataclass(frozen=True)
class Takeover:
    """The device that a script gets, whichever CPU device it selects.

    Attributes
    ----------
    device
        Its name.
    threads, repeatable, explains
        Its ``default_threads``, ``always_repeatable`` and ``always_explains``.
    """

    device: str
    threads: int | None
    repeatable: bool
    explains: bool = False

    @classmethod
    def from_environment(cls) -> "Takeover":
        """Return what the parent process passed on."""
        return cls(**json.loads(os.environ[_SETTINGS]))

    def pass_on(self) -> None:
        """Make each Python process that this one starts do the same."""
        path = [str(_CHILD_SITE), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(path))
        os.environ[_SETTINGS] = json.dumps(asdict(self))
        os.environ["CORTEX_SIM_RUN_PREFIX"] = sys.prefix

    def apply(self) -> None:
        """Select the device as soon as Brian2 has been imported, if it ever is."""
        register_post_import_hook(lambda _: self._select(), "cortex_sim.backends")

    def _select(self) -> None:
        from brian2.devices.device import all_devices, set_device

        device = all_devices[self.device]
        device.default_threads, device.always_repeatable = self.threads, self.repeatable
        device.always_explains = self.explains
        all_devices.update(runtime=device, cpp_standalone=device, cortex=device)
        set_device(device)
