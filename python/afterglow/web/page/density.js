// Paints the density, on a logarithmic scale of colours from a single spectrum to all of them, and the grid over it.

import { DENSITY, GRID, interpolated, PLOT, SINGLE_SPECTRUM, TOP_SHADE } from "./colours.js";
import { across, down, mapCells, takePeaks } from "./pixels.js";

/** @typedef {import("./axes.js").Grid} Grid */
/** @typedef {import("./pixels.js").Layer} Layer */
/** @typedef {import("./scene.js").Density} Density */
/** @typedef {import("./view.js").Viewport} Viewport */

const FADE_OCTAVES = 4; // under a single spectrum's share, until it is black
const MIN_DEPTH = 10; // octaves that the colours span, however few spectra there are
const FIRST_EDGES = [-3.5, -1.5, 0.5, 2, 3, 4, 5, 6]; // log2 of the spectra at which codes 1 to 8 begin
const CODES = 128;

const cellCanvas = document.createElement("canvas"); // with a pixel for each cell, from which the plot is enlarged

/**
 * Octaves from one fresh spectrum's share up to 1.
 * @param {Density | null} density
 */
export function depthOf(density) {
  return Math.max(MIN_DEPTH, Math.ceil(Math.log2(Math.max(1, density?.weight ?? 1))));
}

/**
 * The place among the colours, from 0 to 1, of the share 2 ** `octaves`.
 * @param {number} octaves
 * @param {number} depth
 */
export function shadeOf(octaves, depth) {
  return interpolated(octaves, [-depth - FADE_OCTAVES, -depth, 0], [0, SINGLE_SPECTRUM, 1]);
}

/**
 * @param {Layer} layer
 * @param {Density | null} density
 * @param {Viewport} viewport
 * @param {Grid} grid
 */
export function paintDensity(layer, density, viewport, grid) {
  if (!layer.isOutdated(density, viewport.low, viewport.high, viewport.bottom, viewport.top)) return;
  const { context, width, height } = layer;
  context.fillStyle = PLOT;
  context.fillRect(0, 0, width, height);
  if (density) paintCells(layer, density, viewport);
  const thickness = Math.max(1, Math.round(layer.ratio));
  context.fillStyle = GRID;
  for (const place of grid.across) context.fillRect(Math.round(place * width), 0, thickness, height);
  for (const place of grid.down) context.fillRect(0, Math.round(place * height), width, thickness);
}

/**
 * Paints the cells that are in view. Those that share a pixel are merged by peak, first down and then across.
 * @param {Layer} layer
 * @param {Density} density
 * @param {Viewport} viewport
 */
function paintCells({ context, width, height }, density, viewport) {
  const columns = visiblePart(density.columns, across(viewport, density.low), across(viewport, density.high), width);
  const rows = visiblePart(density.rows, down(viewport, density.top), down(viewport, density.bottom), height);
  if (!columns || !rows) return;

  const image = new ImageData(columns.count, rows.count);
  const pixels = new Uint32Array(image.data.buffer);
  const colours = coloursOfCodes(density);
  const merged = new Int16Array(density.columns);
  const peaks = new Int16Array(columns.count);
  for (let line = 0; line < rows.count; line++) {
    merged.fill(0);
    for (let row = rows.map.firsts[line]; row < rows.map.ends[line]; row++) {
      const codes = density.codes.subarray(row * density.columns);
      for (let column = 0; column < merged.length; column++) merged[column] = Math.max(merged[column], codes[column]);
    }
    takePeaks(merged, columns.map, 0, peaks);
    for (let pixel = 0; pixel < peaks.length; pixel++) pixels[line * peaks.length + pixel] = colours[peaks[pixel]];
  }
  cellCanvas.width = image.width;
  cellCanvas.height = image.height;
  cellCanvas.getContext("2d")?.putImageData(image, 0, 0);
  context.drawImage(cellCanvas, columns.place, rows.place, columns.length, rows.length);
}

/**
 * The cells that are in view along one side, merged so that there are no more of them than pixels.
 * @param {number} cells
 * @param {number} from The share of the plot at which the first cell begins.
 * @param {number} to The share at which the last one ends.
 * @param {number} pixels
 * @returns Their `count` and `map`, and their `place` and `length` in pixels. Null if none is in view.
 */
function visiblePart(cells, from, to, pixels) {
  const share = (to - from) / cells; // of the plot, for one cell
  const first = Math.max(0, Math.floor(-from / share));
  const end = Math.min(cells, Math.ceil((1 - from) / share));
  const visible = end - first;
  if (visible <= 0) return null;
  const length = visible * share * pixels;
  const count = Math.max(1, Math.min(visible, Math.floor(length)));
  const map = mapCells(cells, -first / visible, (cells - first) / visible, count);
  return { count, map, place: (from + first * share) * pixels, length };
}

/**
 * The pixel for each of a density's codes, by the share of a column's spectra that the code stands for.
 * @param {Density} density
 */
function coloursOfCodes(density) {
  const depth = depthOf(density);
  const octavesOfAll = Math.log2(density.weight || 1);
  const last = FIRST_EDGES.length;
  /** @param {number} code After the first edges, each begins half an octave higher. */
  const edgeOf = (code) => (code <= last ? FIRST_EDGES[code - 1] : FIRST_EDGES[last - 1] + (code - last) / 2);
  return Uint32Array.from({ length: CODES }, (_, code) => {
    const shade = code ? shadeOf((edgeOf(code) + edgeOf(code + 1)) / 2 - octavesOfAll, depth) : 0;
    return DENSITY.pixels[Math.round(TOP_SHADE * shade)];
  });
}
