// Paints the waterfall. As time goes on it moves the picture down, and colours only the lines that have new rows.

import { EMISSION, RIM, TOP_SHADE, WATERFALL } from "./colours.js";
import { across, ago, clamped, mapCells, NO_CODE, secondsOf, takePeaks } from "./pixels.js";
import { ROW_STEP } from "./rows.js";
import { FLOOR } from "./scene.js";

/** @typedef {import("./pixels.js").Layer} Layer */
/** @typedef {import("./rows.js").Band} Band */
/** @typedef {import("./rows.js").Row} Row */
/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./view.js").Viewport} Viewport */

const BOX_MARGIN = 2; // pixels of CSS around an emission, so that its box does not hide it
const MIN_RIMMED = 12; // pixels of CSS; a larger box lies on its signal's skirts, and gets a dark rim
const BOLD_BOXES = 30; // with more in view they fade, or they would tint what they stand around
const MIN_BOX_ALPHA = 0.35;
const BOX_OVERHANG = 5; // pixels beyond the plot, to which the edges of a box that goes on are brought

/**
 * The waterfall's picture. A "row" is one of the sensor's, and a "line" is one pixel high.
 * The lines' edges lie at whole multiples of their seconds, so a row stays on its lines as the picture moves.
 */
export class Waterfall {
  #layer;
  #lineSeconds = 1;
  #topLine = 0; // the time at the picture's top, in lines
  /** @type {WeakSet<Row>} */
  #painted = new WeakSet();
  /** @type {Row[]} */
  #rows = [];

  /** @param {Layer} layer */
  constructor(layer) {
    this.#layer = layer;
  }

  /**
   * @param {Row[]} rows In any order. A row that is left out of later calls must have been replaced, or be too old.
   * @param {unknown} epoch Changes whenever that does not hold, and then all lines are coloured anew.
   * @param {Viewport} viewport
   */
  paint(rows, epoch, viewport) {
    const { context, height } = this.#layer;
    const { low, high, bottom, top, stop } = viewport;
    const seconds = secondsOf(viewport);
    const isAnew = this.#layer.isOutdated(epoch, low, high, bottom, top, seconds);
    const topLine = Math.ceil(stop / (seconds / height));
    const shift = topLine - this.#topLine;
    if (!isAnew && !shift && rows === this.#rows) return;
    this.#lineSeconds = seconds / height;
    this.#topLine = topLine;
    this.#rows = rows;

    const isDue = new Uint8Array(height); // for each line from the top, whether it must be coloured
    if (isAnew || Math.abs(shift) >= height) {
      isDue.fill(1);
    } else if (shift) {
      context.drawImage(context.canvas, 0, shift);
      if (shift > 0) isDue.fill(1, 0, shift);
      else isDue.fill(1, shift);
    }
    for (const row of rows) {
      if (this.#painted.has(row)) continue;
      this.#painted.add(row);
      const [first, end] = this.#linesOf(row);
      if (end >= 0) isDue.fill(1, Math.max(0, first - 1), end + 1); // the row that it replaces may lie a line off
    }
    for (const [first, end] of runsOf(isDue)) this.#colour(first, end, viewport);
  }

  /**
   * The dB that a pixel shows, or NaN.
   * @param {number} x A share of the width.
   * @param {number} y A share of the height.
   * @param {Viewport} viewport
   */
  levelAt(x, y, viewport) {
    const { width, height } = this.#layer;
    const line = Math.floor(y * height);
    const level = this.#levels(line, line + 1, viewport)[Math.min(Math.floor(x * width), width - 1)];
    return Number.isFinite(level) ? level : Number.NaN;
  }

  /**
   * A row's lines from the top: those whose middles it covers or, if there are none, the one under its own middle.
   * @param {Row} row
   * @returns The first of them, and the one after the last.
   */
  #linesOf(row) {
    const newest = this.#topLine - row.stop / this.#lineSeconds;
    const oldest = this.#topLine - row.start / this.#lineSeconds;
    if (Math.round(newest) < Math.round(oldest)) return [Math.round(newest), Math.round(oldest)];
    const line = Math.floor((newest + oldest) / 2);
    return [line, line + 1];
  }

  /**
   * The highest dB of each pixel in some lines, and -Infinity where there is no row.
   * @param {number} first
   * @param {number} end
   * @param {Viewport} viewport
   */
  #levels(first, end, viewport) {
    const width = this.#layer.width;
    const levels = new Float32Array(width * (end - first)).fill(-Infinity);
    const peaks = new Int16Array(width);
    /** @type {{band: Band, map: import("./pixels.js").CellMap} | null} */
    let mapped = null;
    for (const row of this.#rows) {
      const [rowFirst, rowEnd] = this.#linesOf(row);
      if (rowEnd <= first || rowFirst >= end) continue;
      const { band } = row;
      if (!mapped || !isSameBand(mapped.band, band)) {
        mapped = { band, map: mapCells(band.columns, across(viewport, band.low), across(viewport, band.high), width) };
      }
      takePeaks(row.codes, mapped.map, NO_CODE, peaks);
      for (let line = Math.max(first, rowFirst); line < Math.min(end, rowEnd); line++) {
        raise(levels.subarray((line - first) * width), peaks, FLOOR + band.offset);
      }
    }
    return levels;
  }

  /**
   * @param {number} first
   * @param {number} end
   * @param {Viewport} viewport
   */
  #colour(first, end, viewport) {
    const { context, width } = this.#layer;
    const { bottom, top } = viewport;
    const levels = this.#levels(first, end, viewport);
    const image = new ImageData(width, end - first);
    const pixels = new Uint32Array(image.data.buffer);
    const shadesPerDecibel = TOP_SHADE / (top - bottom);
    const colours = WATERFALL.pixels;
    for (let index = 0; index < pixels.length; index++) {
      const shade = (levels[index] - bottom) * shadesPerDecibel + 0.5;
      pixels[index] = colours[shade > 0 ? Math.min(shade | 0, TOP_SHADE) : 0];
    }
    context.putImageData(image, 0, first);
  }
}

/**
 * Each run of ones, as its first index and the one after its last.
 * @param {Uint8Array} flags
 * @returns {Generator<[number, number]>}
 */
function* runsOf(flags) {
  let first = flags.indexOf(1);
  while (first >= 0) {
    const nextZero = flags.indexOf(0, first);
    const end = nextZero < 0 ? flags.length : nextZero;
    yield [first, end];
    first = flags.indexOf(1, end);
  }
}

/**
 * @param {Band} one
 * @param {Band} other
 */
function isSameBand(one, other) {
  return one.low === other.low && one.high === other.high && one.columns === other.columns;
}

/**
 * Raises a line's levels to a row's.
 * @param {Float32Array} levels
 * @param {Int16Array} peaks The row's code for each pixel. Code 0 is for a column that was not analysed.
 * @param {number} floor The dB of code 0.
 */
function raise(levels, peaks, floor) {
  for (let pixel = 0; pixel < peaks.length; pixel++) {
    const level = floor + peaks[pixel] * ROW_STEP;
    if (peaks[pixel] > 0 && level > levels[pixel]) levels[pixel] = level;
  }
}

/**
 * Paints a box around each emission.
 * @param {Layer} layer
 * @param {Scene} scene
 * @param {Viewport} viewport
 */
export function paintBoxes(layer, scene, viewport) {
  const { low, high, start, stop } = viewport;
  const { context, width, height, ratio } = layer;
  const hasAny = scene.emissions.length + scene.active.length > 0;
  // An empty layer stays as it is, however the view moves.
  const sources = hasAny ? [scene.emissions, scene.active, low, high, start, stop] : [null];
  if (!layer.isOutdated(...sources)) return;
  const margin = BOX_MARGIN * ratio;
  const lead = scene.axis?.window_seconds ?? 0; // the first spectrum to hold an emission begins before it
  context.clearRect(0, 0, width, height);
  context.lineWidth = Math.max(1, Math.floor(ratio));
  /**
   * The nearest place, in pixels, at which a box's edge is sharp and not far outside the plot.
   * @param {number} place
   * @param {number} length
   */
  const snapped = (place, length) =>
    Math.round(clamped(place, -BOX_OVERHANG, length + BOX_OVERHANG)) + context.lineWidth / 2;
  const boxes = scene.emissions
    .concat(scene.active)
    .filter((box) => box.stop >= start && box.start - lead <= stop && box.high >= low && box.low <= high);
  context.globalAlpha = clamped(Math.sqrt(BOLD_BOXES / boxes.length), MIN_BOX_ALPHA, 1);
  for (const box of boxes) {
    const left = snapped(width * across(viewport, box.low) - margin, width);
    const right = snapped(width * across(viewport, box.high) + margin, width);
    const upper = snapped(height * ago(viewport, box.stop) - margin, height);
    const lower = snapped(height * ago(viewport, box.start - lead) + margin, height);
    if (Math.min(right - left, lower - upper) >= MIN_RIMMED * ratio) {
      const step = context.lineWidth;
      context.strokeStyle = RIM;
      context.strokeRect(left - step, upper - step, right - left + 2 * step, lower - upper + 2 * step);
    }
    context.strokeStyle = EMISSION;
    context.strokeRect(left, upper, right - left, lower - upper);
  }
}
