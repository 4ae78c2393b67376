"""The random numbers of compiled code, and how they follow NumPy's global generator."""

import pickle

import numpy as np


class Stream:
    """A position in the sequence of templates/random.h.

    Brian2's runtime mode draws from NumPy's global generator, so scripts seed that in several
    ways. The stream takes a new position from it whenever it has been seeded or used since the
    last run, and otherwise goes on, so that two runs equal one of their joint length.
    """

    def __init__(self) -> None:
        self.position = np.zeros(1, np.uint64)
        self._seen = b""

    def follow(self) -> None:
        """Call before compiled code draws."""
        if self._seen != _numpy_state():
            self.position[:] = np.random.randint(2**64, dtype=np.uint64)  # noqa: NPY002
            self.settle()

    def settle(self) -> None:
        """Call after a run, in which Python code may have drawn from NumPy's generator too."""
        self._seen = _numpy_state()

    @property
    def state(self) -> tuple[int, bytes]:
        """What ``Network.store`` keeps."""
        return int(self.position[0]), self._seen

    @state.setter
    def state(self, state: tuple[int, bytes]) -> None:
        self.position[0], self._seen = state


def _numpy_state() -> bytes:
    return pickle.dumps(np.random.get_state(legacy=False)["state"])  # noqa: NPY002
