"""The colours of levels and traces, which the display and the plots share: dark for the screen, and light for paper."""

from typing import NamedTuple

# A single spectrum gets this much of the density's colours. Those below are for its fading away.
SINGLE_SPECTRUM = 0.2

# Where each colour of a map lies, from the bottom of the scale to its top.
DENSITY_STOPS = 0.0, 0.1, SINGLE_SPECTRUM, 0.38, 0.53, 0.66, 0.75, 0.82, 0.9, 1.0
WATERFALL_STOPS = 0.0, 0.16, 0.3, 0.44, 0.58, 0.72, 0.86, 1.0


class Palette(NamedTuple):
    """The colours for one kind of background, each as "#rrggbb"."""

    traces: dict[str, str]  # by the frame's attribute
    density: list[str]  # one per stop
    waterfall: list[str]  # one per stop; lightness changes one way only, so that stronger always stands out more
    emission: str


def _colours(digits: str) -> list[str]:
    return [f"#{each}" for each in digits.split()]


DARK = Palette(
    traces=dict(live="#ffffff", peak="#ff5c7a", average="#ff9df2", max_hold="#ffb02e", min_hold="#9df0c0"),
    density=_colours("04050a 1c1a6e 3a44d8 1a6fe0 0fa6c4 1fbf6b 9ad02c ffb020 ff4830 ffe0e0"),
    waterfall=_colours("04050a 0a1238 24308f 7a32a8 d23f7c fb8438 fdd44c ffffee"),
    emission="#78ffe1",
)
LIGHT = Palette(
    traces=dict(live="#000000", peak="#d1143c", average="#8a1a9c", max_hold="#c46200", min_hold="#0b7a45"),
    density=_colours("fefefe e4e9fb b9c6f5 8fc0f2 6fd3dc 7fdf9e c8e35c ffc24d ff6a45 b3001b"),
    waterfall=_colours("fefefe fffaec fdeec4 fbbd80 e8638a 8a3aae 2b3596 060a24"),
    emission="#006e64",
)
