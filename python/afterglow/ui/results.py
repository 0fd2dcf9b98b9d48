"""The results of one analysis, as they are on show."""

from ..core.update import Density, Update
from ..frame import Frame, frame_of


class Results:
    """An update that is on show, with its frame and its density."""

    def __init__(self, update: Update) -> None:
        self.update = update
        self.frame: Frame | None = None  # of that update
        self.density: Density | None = None

    def show(self, update: Update) -> bool:
        """Takes an update, and returns whether it has brought more than a picture.

        A new scale restarts the density, so the old one stays until there are new spectra.
        """
        if self.frame and update.traces is self.update.traces and not update.is_whole:
            self.update = update
            return False
        if not _same_spectra(self.update, update) or (update.density and update.density.weight):
            self.density = update.density
        self.update = update
        self.frame = frame_of(update) if update.traces else None
        return True


def _same_spectra(old: Update, new: Update) -> bool:
    if not (old.traces and new.traces and old.settings.level_offset == new.settings.level_offset):
        return False
    return (old.traces.epoch, old.traces.spectra) == (new.traces.epoch, new.traces.spectra)
