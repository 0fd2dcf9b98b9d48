"""The few steps of power, frequency and time in which all the detector's judgements are made."""

# Ratios of powers
LESSER = 4.0  # 6 dB: a signal over its strongest side lobe, at least
ALIKE = 10.0  # within which powers may be of one signal; a valley this deep parts two
CORE = 30.0  # a hump's peak over the weakest bin of its core; what is further down is a skirt, or a product
DISTINCT = 100.0  # over its surroundings, from which a hump is no side lobe
SPUR = 300.0  # over the noise, that a receiver's own steady lines reach
DEEP = 1000.0  # the same, from which it is no spectral line of the signal around it

# Bins
TOUCHING = 4  # that may be empty within one band
LINE = 8  # the width of a bare carrier, at most
NEAR = 24  # closer than two transmitters that switch together would lie

# Ratios of widths
WIDER = 3.0  # from which two bands in one place are not of one signal

# Windows
CLICK = 2  # the longest that an impulse shows
BRIEF = 3  # the longest ramp of a transmitter's edge, or dip of its carrier
LASTING = 8  # from which two signals do not come and go together by chance
