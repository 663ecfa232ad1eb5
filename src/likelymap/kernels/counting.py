"""The area under each distinct value of a layer."""

import numpy as np

from likelymap.kernels.compiling import kernel

EMPTY = np.uint32(0x7FFFFFFF)  # a NaN, so never a key


@kernel
def sum_by_value(
    bits: np.ndarray, areas: np.ndarray, dropped_bits: int, keys: np.ndarray, sums: np.ndarray
) -> bool:
    """Add each cell's area under its value, in a hash table whose size is a power of two.

    ``bits`` are float32 values seen as uint32, whose lowest ``dropped_bits`` are ignored. Cells
    with no data or no area are skipped. Returns False as soon as the table is over half full.
    """
    count = 0
    kept_bits = np.uint32(0xFFFFFFFF << dropped_bits)
    for cell in range(len(bits)):
        if bits[cell] & EMPTY > 0x7F800000 or areas[cell] == 0:
            continue
        key = bits[cell] & kept_bits
        slot = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(40))
        slot &= len(keys) - 1
        while keys[slot] != key and keys[slot] != EMPTY:
            slot = (slot + 1) & (len(keys) - 1)
        if keys[slot] == EMPTY:
            keys[slot] = key
            count += 1
            if 2 * count > len(keys):
                return False
        sums[slot] += areas[cell]
    return True
