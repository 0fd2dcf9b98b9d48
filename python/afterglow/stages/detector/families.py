"""Makes families of the boxes that the rules have linked, so that no weak box ties two strong ones together."""

from typing import NamedTuple

import numpy as np

from .boxes import Boxes
from .pairs import Pairs, is_within
from .scales import ALIKE
from .tables import Groups, best_of_each


class Families(NamedTuple):
    """Boxes that are components of one signal."""

    links: Pairs  # those that were kept
    groups: Groups  # a box with no link is a family of its own
    is_minor: np.ndarray  # for each box, whether it adds its power to the family, but has no say in the times

    @classmethod
    def of(cls, boxes: Boxes, links: Pairs) -> "Families":
        """Returns the families that the links make. Of its links that are not sure, a box keeps only the best."""
        links = links.where(_is_sure(links) | _is_to_strongest(links)) if len(links) else links
        groups = Groups.linked(len(boxes), links.guest.rows, links.host.rows)
        strongest = groups.max(boxes.power)[groups.labels]
        # A faint box is minor beside any stronger one, and a clear box only beside one that is far stronger.
        is_minor = strongest > boxes.power * np.where(boxes.vagueness > 1, 1, ALIKE)
        return cls(links, groups, is_minor)


def _is_sure(links: Pairs) -> np.ndarray:
    """Whether the two are clear and of like power, or have the very same edges."""
    guest = links.guest
    host = links.host
    are_peers = is_within(links.ratio, ALIKE) & (np.maximum(guest.vagueness, host.vagueness) <= 1)
    have_same_edges = abs(guest.since - host.since) + abs(guest.stop - host.stop) < links.scene.window
    return np.asarray(are_peers | have_same_edges)


def _is_to_strongest(links: Pairs) -> np.ndarray:
    """Whether each is the best link of the weaker of its two boxes."""
    weaker = np.where(links.ratio > 1, links.guest.rows, links.host.rows)
    shared_energy = np.maximum(links.guest.power, links.host.power) * np.maximum(links.overlap, 1)
    is_best = np.zeros(len(links), bool)
    is_best[best_of_each(weaker, -shared_energy)] = True
    return is_best
