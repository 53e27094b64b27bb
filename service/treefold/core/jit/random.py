"""Stateless random numbers: a seed and a counter give the same draw on every machine."""

from hashlib import blake2b

from treefold.core.jit.kernel import inlined, signed, unsigned


def tree_seed(seed: int, tree_index: int) -> int:
    digest = blake2b(f"{seed}/{tree_index}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@inlined
def derive(seed: int, counter: int) -> int:
    """The SplitMix64 generator's output number `counter`."""
    bits = unsigned(seed) + unsigned(counter + 1) * unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return signed(bits ^ (bits >> unsigned(31)))


@inlined
def uniform(seed: int, counter: int) -> float:
    """A draw from [0, 1)."""
    return (derive(seed, counter) & ((1 << 53) - 1)) * 2.0**-53


@inlined
def below(bound: int, seed: int, counter: int) -> int:
    return int(uniform(seed, counter) * bound)
