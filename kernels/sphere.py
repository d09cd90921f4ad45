"""Distances on a sphere, with the same bits on every backend."""

import math

SMALL_SINE = 0.1  # up to here, six terms of the arcsine's series are enough


def arc_of_chord(chord: float) -> float:
    """The angle under a chord of the unit circle, by halving it until a short series is exact."""
    sine = min(0.5 * chord, 1.0)
    factor = 2.0  # the whole angle is this many times the one whose sine is known
    while sine > SMALL_SINE:
        cosine = math.sqrt(1.0 - sine * sine)
        sine = sine / math.sqrt(2.0 + 2.0 * cosine)
        factor = 2.0 * factor
    q = sine * sine
    series = 1.0 + q * (1 / 6 + q * (3 / 40 + q * (5 / 112 + q * (35 / 1152 + q * (63 / 2816)))))
    return factor * sine * series
