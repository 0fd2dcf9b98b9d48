"""The few steps of power, frequency and time in which all the detector's judgements are made."""

# Ratios of powers
LESSER = 4.0  # 6 dB: a signal is at least so far over its strongest side lobe
ALIKE = 10.0  # 10 dB: powers closer than this may be of one signal, and a valley this deep separates two
CORE = 30.0  # 15 dB: a hump's core reaches so far under its peak; what is lower is a skirt or a product
DISTINCT = 100.0  # 20 dB: a hump so far over its surroundings is no side lobe
SPUR = 300.0  # 25 dB: a receiver's own steady carriers reach so far over the noise
DEEP = 1000.0  # 30 dB: a carrier so far over a signal's skirts is no spectral line of that signal

# Bins
TOUCHING = 4  # so many may be empty within one band
CARRIER = 8  # the width of a bare carrier, at most
NEAR = 24  # closer than two transmitters that switch together would lie

# Ratios of widths
WIDER = 3.0  # two bands in one place whose widths differ by this much are not of one signal

# Roughness: the variance of a signal's power over its squared mean
PULSED = 0.3  # of a signal that is off for a quarter of its time

# Times, in lengths of the FFT window
CLICK = 2  # the longest that an impulse shows
BRIEF = 3  # the longest ramp of a transmitter's edge, or dip of its carrier
LASTING = 8  # signals as long as this do not come and go together by chance
