"""Synapses as a sparse matrix, in which each row holds the terms of one neuron's sum."""

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.cpp.support import stable_order
from cortex_sim.engine.storage.buffers import Buffer, Values

_WINDOW = 128  # rows among which the short and the long are put together, as `cx::BLOCK` is
_SORTING_COST = 2  # slots that it takes to read and write the rows of a slice one by one
_LEAST_FILL = 0.3  # the share of the places in a layout that must hold a synapse


class Matrix:
    """Rows in slices of one row for each vector lane. A slice is a sequence of slots.

    A slot holds at most one term of each row, and a row's terms come in the order of their
    synapses. So a sum is rounded just as a loop over the synapses would round it.

    Parameters
    ----------
    rows, columns
        For each synapse, the neuron whose sum it is part of, and the neuron at its other end.
    neurons, lanes
        The neurons that have a sum, and the most rows that a slice may have.

    Attributes
    ----------
    lanes
        The rows in a slice. It is 1 if the rows' lengths differ too much for more.
    dense
        Whether all terms of a slot have the same column, as they do where neighbouring neurons
        listen to the same others. Each slot then stores one column, and else one for each lane.
    order
        The neuron of each row, if rows of like length have been put together. Otherwise None.
    first_slot
        For each slice its first slot, then the number of slots.
    columns, present
        For each slot its columns, and a bit for each lane that has a term.
    packed
        For an array with a value for each synapse, a copy with one for each lane of each slot.
    """

    def __init__(self, rows: Values, columns: Values, neurons: range, lanes: int) -> None:
        rows, count = rows - neurons.start, len(neurons)
        by_row = stable_order(rows)
        lengths = np.bincount(rows, minlength=count)
        slots, sizes = _slots_by_column(rows, columns, by_row, count, lanes)
        self.lanes, self.dense = lanes, bool(len(rows) >= _LEAST_FILL * lanes * sizes.sum())
        self.order: Buffer | None = None
        if not self.dense:
            sizes, order = (
                _slice_sizes(lengths, lanes),
                np.lexsort((lengths, np.arange(count) // _WINDOW)),
            )
            if (sorted_sizes := _slice_sizes(lengths[order], lanes)).sum() + _SORTING_COST * len(
                sizes
            ) < sizes.sum():
                rows, lengths, sizes = (
                    np.argsort(order).astype(np.int32)[rows],
                    lengths[order],
                    sorted_sizes,
                )
                by_row, self.order = stable_order(rows), Buffer.of(order + neurons.start, np.int32)
            if len(rows) < _LEAST_FILL * lanes * sizes.sum():
                self.lanes, sizes = 1, lengths
            offsets = (np.cumsum(sizes) - sizes).repeat(self.lanes)[:count]
            offsets -= np.cumsum(lengths) - lengths
            slots[by_row] = np.arange(len(rows)) + offsets.repeat(lengths)
        self.first_slot = Buffer.of(np.append(0, np.cumsum(sizes)))
        self._places, total = slots * self.lanes + rows % self.lanes, int(sizes.sum())

        kind = np.uint16 if columns.max() < 1 << 16 else np.int32
        self.columns = Buffer(total if self.dense else total * self.lanes, kind)
        self.columns.contents[:] = columns[0]  # A spare lane reads a neuron that exists.
        self.columns.contents[slots if self.dense else self._places] = columns
        present = np.zeros((total, self.lanes), bool)
        present.reshape(-1)[self._places] = True
        self.present = Buffer.of(np.packbits(present, axis=1, bitorder="little")[:, 0])
        self.packed: dict[Buffer, Buffer] = {}

    def pack(self, array: Buffer) -> None:
        """Make the copy of `array`, or bring it up to date."""
        if array not in self.packed:
            self.packed[array] = Buffer(len(self.present) * self.lanes, array.dtype)
        self.packed[array].contents[self._places] = array.contents


def _slice_sizes(lengths: NDArray[np.int64], lanes: int) -> NDArray[np.int64]:
    """Return the length of the longest row in each slice."""
    return np.maximum.reduceat(lengths, np.arange(0, len(lengths), lanes))


def _slots_by_column(
    rows: Values, columns: Values, by_row: NDArray[np.int32], count: int, lanes: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the slot of each synapse and the size of each slice, with one column to a slot."""
    slices = rows // lanes
    # Where each row's columns ascend, sorting by column keeps the order within every row.
    if np.all((np.diff(columns[by_row]) >= 0) | (np.diff(rows[by_row]) != 0)):
        by_column = by_row[stable_order(columns[by_row])]
        order = by_column[stable_order(slices[by_column])]
    else:
        order = stable_order(slices)
    slices, begins = slices[order], np.ones(len(rows), bool)
    begins[1:] = (
        (np.diff(columns[order]) != 0) | (np.diff(rows[order]) <= 0) | (np.diff(slices) > 0)
    )
    slots = np.empty(len(rows), np.int64)
    slots[order] = np.cumsum(begins) - 1
    return slots, np.bincount(slices[begins], minlength=-(-count // lanes))
