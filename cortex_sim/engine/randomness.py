"""The keys of random numbers, and how they follow NumPy's global generator.

A random number is a function of a seed, a copy, an operation, a step and an element (see
templates/random.h). So it does not depend on the order of a loop, on threads, or on what other
operations draw. Scripts seed Brian2's runtime mode through NumPy's global generator, so that is
where each seed comes from.
"""

# ruff: noqa: NPY002

import ctypes
import os
import pickle
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

# Taking a key moves NumPy's generator on by this much. A script that seeds it again and draws a
# few numbers then does not happen to leave it where it was, which would hide the new seed.
_WORDS_TAKEN = 1021
_MERSENNE_BYTES = 4 * 625

type RandomState = tuple[tuple[int, int, float], float, bool]
"""A key, the time up to which it is used, and whether NumPy was seeded."""


class RandomKey(NamedTuple):
    """The part of a random number's key that is the same for a whole run.

    `copy` tells apart simulations of one network that share a seed. Steps are counted from the
    time `origin`.
    """

    seed: int
    copy: int = 0
    origin: float = 0.0

    @classmethod
    def draw(cls, origin: float = 0.0) -> "RandomKey":
        """Return a new key, from NumPy's global generator."""
        low, high = np.random.get_bit_generator().random_raw(_WORDS_TAKEN)[:2].tolist()
        return cls((high << 32 ^ low) % 2**64, origin=origin)

    def first_step(self, dt: float) -> int:
        """Return the step of a clock from which its steps are counted."""
        return round(self.origin / dt) if dt else 0


class RandomSource:
    """Chooses the key of each run.

    A run keeps the key of the one before, so that two runs equal one of their joint length. It
    takes a new key if NumPy's generator has been seeded or used, and if it goes over a time that
    the key has already been used for, as after ``restore()`` or in a second network.
    """

    def __init__(self) -> None:
        self._key, self._numpy_state, self._used_until = RandomKey(0), b"", inf
        self._restored = False

    def key_from(self, time: float) -> RandomKey:
        """Return the key for the steps from `time` on."""
        if self._restored and self._used_until < inf:
            # The numbers go on from where they were stored, whatever the time is now.
            self._key = self._key._replace(origin=self._key.origin + (time - self._used_until))
            self._used_until = time
        self._restored = False
        if time < self._used_until or self._numpy_state != _numpy_state():
            self._key, self._numpy_state = RandomKey.draw(time), _numpy_state()
        self._used_until = time
        return self._key

    def note_used(self, until: float) -> None:
        """Note that the key has been used for the steps before the time `until`."""
        if until > self._used_until:
            self._used_until = until

    def forget(self) -> None:
        """Make the next run take a new key."""
        self._used_until = inf

    def state(self) -> RandomState:
        """Return what ``store`` keeps beside the state of NumPy's generator."""
        current = self._numpy_state == _numpy_state()
        return self._key[:], self._used_until if current else inf, _is_seeded()

    def restore(self, state: RandomState | None) -> None:
        """Go back to a `state`, once NumPy's generator has. With None, take a key from that."""
        key, self._used_until, seeded = state or ((0, 0, 0.0), inf, True)
        if seeded != _is_seeded():
            restored = np.random.get_state()
            seed_numpy(0 if seeded else None)
            np.random.set_state(restored)
        self._key, self._numpy_state = RandomKey(*key), _numpy_state()
        self._restored = True


def seed_numpy(seed: int | None) -> None:
    """Seed NumPy's global generator. With None, it counts as never seeded."""
    if seed is None:
        np.random.set_bit_generator(np.random.MT19937())
    else:
        np.random.seed(seed)


def _is_seeded() -> bool:
    # `np.random.seed` drops the seed sequence with which the generator was made.
    return np.random.get_bit_generator().seed_seq is None


def _numpy_state() -> bytes:
    generator = np.random.get_bit_generator()
    memory = _memory_of(generator)
    return pickle.dumps(generator.state) if memory is None else memory.raw


@lru_cache(maxsize=1)
def _memory_of(generator: np.random.BitGenerator) -> ctypes.Array[ctypes.c_char] | None:
    """The state is read after each network operation, and ``state`` would take longer than most."""
    if not isinstance(generator, np.random.MT19937):
        return None
    return (ctypes.c_char * _MERSENNE_BYTES).from_address(generator.ctypes.state_address)


def _part_from_parent() -> None:
    if not _is_seeded():
        seed_numpy(None)


os.register_at_fork(after_in_child=_part_from_parent)
