"""Random numbers as pure functions of a node's seed, so that no tree depends on the threads."""

from dtcore.jit import inline

_MASK = 0xFFFFFFFF


@inline
def derive(seed: int, purpose: int) -> int:
    """Another 32-bit seed, by an integer hash whose products stay within 63 bits."""
    bits = (seed + (purpose + 1) * 0x9E3779B9) & _MASK
    bits = ((bits ^ bits >> 16) * 0x21F0AAAD) & _MASK
    bits = ((bits ^ bits >> 15) * 0x735A2D97) & _MASK
    return bits ^ bits >> 15


@inline
def uniform(seed: int, purpose: int) -> float:
    """A number in [0, 1)."""
    return derive(seed, purpose) / (_MASK + 1)


@inline
def random_threshold(seed: int, low: float, high: float) -> float:
    """A number in [low, high)."""
    share = uniform(seed, 0)
    threshold = low * (1 - share) + high * share
    return threshold if low <= threshold < high else low
