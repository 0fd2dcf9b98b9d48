// From cells to pixels. Where several cells share a pixel it shows the highest, so that no burst is lost.

/** @typedef {import("./view.js").Viewport} Viewport */
/** @typedef {{firsts: Int32Array, ends: Int32Array}} CellMap For each pixel, its first cell and the one after. */

export const NO_CODE = -(2 ** 15); // for a pixel that has no cell; it is lower than any code

const MAX_RATIO = 2; // of a layer's pixels to those of CSS
const MAX_PIXELS = 3100; // across the whole window

/**
 * The nearest number to `value` from `lowest` to `highest`.
 * @param {number} value
 * @param {number} lowest
 * @param {number} highest
 */
export function clamped(value, lowest, highest) {
  return Math.min(Math.max(value, lowest), highest);
}

/**
 * The share of the plots' width at which a frequency lies.
 * @param {Viewport} viewport
 * @param {number} frequency
 */
export function across({ low, high }, frequency) {
  return (frequency - low) / (high - low);
}

/**
 * The frequency at a share of the plots' width: the inverse of `across`.
 * @param {Viewport} viewport
 * @param {number} share
 */
export function frequencyAt({ low, high }, share) {
  return low + share * (high - low);
}

/**
 * The share of the spectrum's height at which a level lies, from the top.
 * @param {Viewport} viewport
 * @param {number} level
 */
export function down({ bottom, top }, level) {
  return (top - level) / (top - bottom);
}

/**
 * The share of the waterfall's height at which a time lies, from the top.
 * @param {Viewport} viewport
 * @param {number} time
 */
export function ago({ start, stop }, time) {
  return (stop - time) / (stop - start);
}

/**
 * The seconds down the waterfall. They are rounded, so that they stay the same number while both ends move on.
 * @param {{start: number, stop: number}} viewport
 */
export function secondsOf({ start, stop }) {
  return Number((stop - start).toPrecision(6));
}

/**
 * Gives each pixel the cells whose middles lie in it or, if there are none, the cell under its own middle.
 * @param {number} cells
 * @param {number} from The share of the pixels at which the first cell begins.
 * @param {number} to The share at which the last one ends.
 * @param {number} pixels
 * @returns {CellMap}
 */
export function mapCells(cells, from, to, pixels) {
  const cellsPerPixel = cells / ((to - from) * pixels);
  const firsts = new Int32Array(pixels);
  const ends = new Int32Array(pixels);
  /** @param {number} pixel A place in pixels, which it gives in cells. Neither need be whole. */
  const cellAt = (pixel) => (pixel - from * pixels) * cellsPerPixel;
  for (let pixel = 0; pixel < pixels; pixel++) {
    const first = cellsPerPixel > 1 ? Math.round(cellAt(pixel)) : Math.floor(cellAt(pixel + 0.5));
    const end = cellsPerPixel > 1 ? Math.round(cellAt(pixel + 1)) : first + 1;
    firsts[pixel] = clamped(first, 0, cells);
    ends[pixel] = clamped(end, 0, cells);
  }
  return { firsts, ends };
}

/**
 * Writes each pixel's highest code into `peaks`, or `none` if it has no cell.
 * @param {Int16Array} codes
 * @param {CellMap} map
 * @param {number} none Lower than any code.
 * @param {Int16Array} peaks
 */
export function takePeaks(codes, { firsts, ends }, none, peaks) {
  for (let pixel = 0; pixel < peaks.length; pixel++) {
    let peak = none;
    for (let cell = firsts[pixel]; cell < ends[pixel]; cell++) {
      if (codes[cell] > peak) peak = codes[cell];
    }
    peaks[pixel] = peak;
  }
}

/** The screen's pixels along each side of a layer's. Finer ones would hardly be seen, and take far longer to draw. */
function devicePixelsPerPixel() {
  return Math.ceil(devicePixelRatio * Math.max(1 / MAX_RATIO, innerWidth / MAX_PIXELS));
}

/** A canvas that fills its plot, and knows what it was last drawn from. */
export class Layer {
  ratio = 1; // its pixels for each of CSS
  /** @type {unknown[]} */
  #sources = [];

  /**
   * @param {HTMLElement} canvas
   * @param {CanvasRenderingContext2DSettings} options
   */
  constructor(canvas, options) {
    const context = canvas instanceof HTMLCanvasElement && canvas.getContext("2d", options);
    if (!context) throw new Error("this browser cannot draw on a canvas");
    this.context = context;
  }

  get width() {
    return this.context.canvas.width;
  }

  get height() {
    return this.context.canvas.height;
  }

  /** Takes the plot's size. It never has more pixels than the screen, since shrinking would lose bursts. */
  resize() {
    const canvas = this.context.canvas;
    const { width, height } = canvas.getBoundingClientRect();
    this.ratio = devicePixelRatio / devicePixelsPerPixel();
    canvas.width = Math.max(1, Math.floor(width * this.ratio));
    canvas.height = Math.max(1, Math.floor(height * this.ratio));
    this.#sources = [];
  }

  /**
   * Notes what it is to be drawn from, and returns whether any of that is new.
   * @param {unknown[]} sources
   */
  isOutdated(...sources) {
    const before = this.#sources;
    this.#sources = sources;
    return sources.length !== before.length || sources.some((source, index) => source !== before[index]);
  }
}
