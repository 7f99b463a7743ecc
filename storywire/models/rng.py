"""Random numbers from an explicit state (SplitMix64), which is saved with its model."""

import numpy as np

from storywire.models.kernel import U64, tight_kernel


def seeded(seed: int) -> U64:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)


@tight_kernel
def uniform(state: U64) -> float:
    """A number in [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53
