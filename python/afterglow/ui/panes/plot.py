"""The plot of the spectrum: density, grid and traces. Qt draws it here, wherever kernels/draw.cl does not."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ...core.drawing import PlotLayout
from ...core.geometry import DENSITY_LEVELS, DIVISIONS, bin_count, bins_of, column_count, columns_of
from ...core.pixels import PixelMap, map_to_pixels
from ...core.settings import Settings
from ...core.update import Density
from .. import theme
from ..qt import QColor, QImage, QPainter, QPen, QPolygonF, QRect, QRectF, Qt, pg
from ..viewport import Viewport
from .density import colour_table


@functools.lru_cache(maxsize=8)
def _polyline(bins: PixelMap) -> tuple[QPolygonF, np.ndarray]:
    """A line through the bins, and its points as an array of shape (values, 2) for setting their heights.

    All traces with the same bins share it, so each is painted before the next is set.
    """
    line = pg.functions.create_qpolygonf(len(bins.centres))
    points = pg.functions.ndarray_from_qpolygonf(line)
    points[:, 0] = bins.centres
    return line, points


class Plot(NamedTuple):
    """A viewport at a size in the screen's own pixels."""

    viewport: Viewport
    width: int
    height: int
    ticks: tuple[float, ...]  # of the frequency axis, in shares of the width
    thickness: int  # of a trace

    def layout(self, settings: Settings, traces: list[tuple[str, QColor]]) -> PlotLayout | None:
        """The layout by which a device draws an analysis with those settings. None if its band is out of sight."""
        levels, columns = self._density_maps(settings, column_count(bin_count(settings)), per_pixel=True)
        bins = self._bin_map(bins_of(settings), bin_count(settings))
        if not (levels and columns and bins):
            return None
        viewport = self.viewport
        return PlotLayout(
            settings=settings,
            width=self.width,
            height=self.height,
            top=viewport.top,
            bottom=viewport.bottom,
            levels=levels,
            columns=columns,
            bins=bins,
            density_colours=theme.density_colours(viewport.colours, viewport.theme),
            verticals=self._verticals,
            horizontals=self._horizontals,
            grid_colour=viewport.theme.grid.rgba(),
            traces=tuple((name, colour.rgba()) for name, colour in traces),
            thickness=self.thickness,
        )

    def paint_density(self, painter: QPainter, density: Density | None) -> None:
        """Fills the whole plot."""
        rows, columns = self._density_maps(density.settings, density.cells.shape[1]) if density else (None, None)
        if not (density and rows and columns):
            painter.fillRect(0, 0, self.width, self.height, self.viewport.theme.plot)
            return
        target = QRectF(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
        if not target.contains(QRectF(0, 0, self.width, self.height)):
            painter.fillRect(0, 0, self.width, self.height, self.viewport.theme.plot)
        codes = np.ascontiguousarray(columns.apply(rows.apply(density.codes, 0), 1))
        image = pg.functions.ndarray_to_qimage(codes, QImage.Format.Format_Indexed8)
        image.setColorTable(colour_table(density, self.viewport))
        painter.drawImage(target, image.convertToFormat(QImage.Format.Format_RGB32))

    def paint_grid(self, painter: QPainter) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.viewport.theme.grid)
        verticals = [QRect(x, 0, 1, self.height) for x in self._verticals]
        horizontals = [QRect(0, y, self.width, 1) for y in self._horizontals]
        painter.drawRects(*verticals, *horizontals)

    def paint_trace(
        self, painter: QPainter, levels: np.ndarray, band: tuple[float, float], colour: QColor, lowest: bool = False
    ) -> None:
        """`band` is the centre and the span of its bins. Where they share a pixel, the highest shows, or the lowest."""
        bins = self._bin_map(band, len(levels))
        if not bins:
            return
        line, points = _polyline(bins)
        points[:, 1] = self.viewport.down(bins.apply(levels, 0, np.minimum if lowest else np.maximum)) * self.height
        if self.viewport.is_difference:  # which has no levels outside its reference
            known = np.flatnonzero(np.isfinite(points[:, 1]))
            line = line.mid(int(known[0]), len(known)) if len(known) else QPolygonF()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour, 0))
        # A pen wider than one pixel costs a hundred times as much, so on a fine screen lines are laid side by side.
        shifts = (np.arange(self.thickness) - (self.thickness - 1) / 2).tolist()
        for across, down in itertools.product(shifts, repeat=2):
            painter.drawPolyline(line.translated(across, down))

    @property
    def _verticals(self) -> tuple[int, ...]:
        return tuple(int(across * self.width) for across in self.ticks)

    @property
    def _horizontals(self) -> tuple[int, ...]:
        return tuple(division * self.height // DIVISIONS for division in range(1, DIVISIONS))

    def _bin_map(self, band: tuple[float, float], count: int) -> PixelMap | None:
        return map_to_pixels(count, *self.viewport.band(*band, count, self.width), self.width)

    def _density_maps(
        self, settings: Settings, columns: int, per_pixel: bool = False
    ) -> tuple[PixelMap | None, PixelMap | None]:
        """Where a density's rows and columns lie, if it was counted with those settings."""
        scale = DIVISIONS * settings.db_per_div
        half_row = scale / (DENSITY_LEVELS - 1) / 2
        top = float(self.viewport.down(settings.reference_level + half_row)) * self.height
        bottom = float(self.viewport.down(settings.reference_level - scale - half_row)) * self.height
        left, right = self.viewport.band(*columns_of(settings), self.width)
        return (
            map_to_pixels(DENSITY_LEVELS, top, bottom, self.height, per_pixel),
            map_to_pixels(columns, left, right, self.width, per_pixel),
        )
