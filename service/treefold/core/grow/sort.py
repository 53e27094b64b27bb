"""Sort a node's keys into entries."""

import numpy as np

from treefold.core.grow.scratch import MAX_RADIX_BITS, Scratch
from treefold.core.jit.kernel import inlined, signed, unsigned
from treefold.core.jit.simd_sort import (
    VECTOR_KEYS,
    exchange,
    exchange_mirrored,
    merge_lanes,
    sort_lanes,
)

# A network takes keys that carry their row's place in their low bits. Beyond this many, radix wins.
_PLACE_BITS = 12
_FEW = 4


@inlined
def sort_keys(scratch: Scratch, size: int, low: int, n_keys: int) -> None:
    """Fill `scratch.entries` from `scratch.keys`, which are used up. Equal keys keep their order."""
    keys, entries = scratch.keys, scratch.entries
    if size <= _FEW:
        for place in range(size):
            entry, position = signed(keys[place]) << 32 | place, 0
            for other in range(size):
                position += signed(keys[other]) << 32 | other < entry
            entries[unsigned(position)] = entry
    elif size <= 1 << _PLACE_BITS and n_keys <= 1 << (32 - _PLACE_BITS):
        for place in range(size):
            keys[place] = (keys[place] - low) << _PLACE_BITS | place
        for lane in range(VECTOR_KEYS):
            keys[unsigned(size + lane)] = 0xFFFFFFFF
        _sort_by_network(keys, size)
        for position in range(size):
            key = signed(keys[position])
            entries[position] = ((key >> _PLACE_BITS) + low) << 32 | key & (1 << _PLACE_BITS) - 1
    else:
        _sort_by_radix(scratch, size, low, n_keys)


@inlined
def _sort_by_network(keys: np.ndarray, size: int) -> None:
    """Batcher's bitonic sort. Every exchange points upwards, so those past the end can be skipped."""
    for start in range(0, size, VECTOR_KEYS):
        sort_lanes(keys, start)
    run = VECTOR_KEYS
    while run < size:
        high = run
        while high < size:
            exchange_mirrored(keys, high ^ (2 * run - VECTOR_KEYS), high)
            high = (high + VECTOR_KEYS) | run
        distance = run >> 1
        while distance >= VECTOR_KEYS:
            high = distance
            while high < size:
                exchange(keys, high - distance, high)
                high = (high + VECTOR_KEYS) | distance
            distance >>= 1
        for start in range(0, size, VECTOR_KEYS):
            merge_lanes(keys, start)
        run <<= 1


@inlined
def _sort_by_radix(scratch: Scratch, size: int, low: int, n_keys: int) -> None:
    n_bits = 1
    while (n_keys - 1) >> n_bits:
        n_bits += 1
    n_passes = (n_bits + MAX_RADIX_BITS - 1) // MAX_RADIX_BITS
    digit_bits = (n_bits + n_passes - 1) // n_passes
    mask = (1 << digit_bits) - 1
    # The passes alternate between two buffers, and the last must end in `entries`.
    source, sink = (
        (scratch.spare, scratch.entries) if n_passes % 2 else (scratch.entries, scratch.spare)
    )
    starts, next_starts = (
        scratch.radix_buckets[: mask + 1],
        scratch.radix_buckets[mask + 1 : 2 * mask + 2],
    )
    starts[:] = 0
    for place in range(size):
        key = signed(scratch.keys[place])
        source[place] = key << 32 | place
        starts[unsigned((key - low) & mask)] += 1
    for shift in range(0, n_passes * digit_bits, digit_bits):
        total = 0
        for digit in range(mask + 1):
            starts[digit], total = total, total + starts[digit]
            next_starts[digit] = 0
        is_last = shift + digit_bits >= n_bits
        for place in range(size):
            entry = source[place]
            digits = ((entry >> 32) - low) >> shift
            bucket = unsigned(digits & mask)
            position = starts[bucket]
            starts[bucket] = position + 1
            sink[position] = entry
            if not is_last:
                next_starts[unsigned(digits >> digit_bits & mask)] += 1
        source, sink, starts, next_starts = sink, source, next_starts, starts
