// Paints the traces, and the marker on them.

import { MARKER, TRACES } from "./colours.js";
import { across, clamped, down, mapCells, NO_CODE, takePeaks } from "./pixels.js";

/** @typedef {import("./marker.js").Marker} Marker */
/** @typedef {import("./pixels.js").Layer} Layer */
/** @typedef {import("./scene.js").Axis} Axis */
/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./view.js").Viewport} Viewport */

const OFF_SCALE = 0.05; // of the plot; a line is cut off so far beyond it, since a longer one takes longer to draw
const MARKER_SIZE = 0.45; // half of its width, as a share of the font's height
const MARKER_HEIGHT = 1.7; // of that size

/**
 * @param {Layer} layer
 * @param {Scene} scene
 * @param {Viewport} viewport
 * @param {string[]} names From the lowest trace to the highest.
 * @param {Marker | null} marker
 * @param {number} fontSize In pixels of CSS.
 */
export function paintTraces(layer, scene, viewport, names, marker, fontSize) {
  const { low, high, bottom, top } = viewport;
  const offset = scene.settings.level_offset; // which moves the traces without changing their codes
  if (!layer.isOutdated(scene.traces, scene.axis, offset, names.join(), marker?.bin, low, high, bottom, top)) return;
  const { context, width, height } = layer;
  context.clearRect(0, 0, width, height);
  if (!scene.axis) return;
  // A line of one pixel is drawn many times faster than a wider one, so only a dense screen gets a wider one.
  context.lineWidth = Math.max(1, Math.floor(layer.ratio));
  context.lineJoin = "bevel";
  /** @param {number} code */
  const heightOf = (code) => height * clamped(down(viewport, scene.levelOf(code)), -OFF_SCALE, 1 + OFF_SCALE);

  for (const name of [...names].reverse()) {
    const codes = scene.trace(name);
    if (!codes) continue;
    const points = pointsOf(codes, scene.axis, viewport, Math.ceil(width / context.lineWidth));
    let isJoined = false;
    context.beginPath();
    points.codes.forEach((code, index) => {
      const x = width * (points.from + index * points.step);
      const y = code === NO_CODE ? Number.NaN : heightOf(code);
      if (isJoined) context.lineTo(x, y);
      else context.moveTo(x, y);
      isJoined = !Number.isNaN(y); // a canvas passes over a point that is NaN
    });
    context.strokeStyle = TRACES[name].colour;
    context.stroke();
  }

  const marked = marker && scene.trace(marker.trace);
  if (marker && marked) {
    const size = MARKER_SIZE * fontSize * layer.ratio;
    const x = width * across(viewport, marker.frequency);
    // The triangle's tip is just above the trace, but all of it stays inside the plot.
    const y = clamped(heightOf(marked[marker.bin]) - size / 3, MARKER_HEIGHT * size, height);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x - size, y - MARKER_HEIGHT * size);
    context.lineTo(x + size, y - MARKER_HEIGHT * size);
    context.fillStyle = MARKER;
    context.fill();
  }
}

/**
 * The points of a trace that are in view: its bins or, if there are more than pixels, each pixel's highest.
 * @param {Int16Array} codes
 * @param {Axis} axis
 * @param {Viewport} viewport
 * @param {number} pixels
 * @returns Their `codes`, and as shares of the plot the place of the first and the `step` to each next.
 */
function pointsOf(codes, axis, viewport, pixels) {
  const from = across(viewport, axis.first);
  const step = axis.step / (viewport.high - viewport.low);
  if (step * pixels >= 1) {
    const first = Math.max(0, Math.floor(-from / step));
    const last = Math.max(0, Math.ceil((1 - from) / step));
    return { codes: codes.subarray(first, last + 1), from: from + first * step, step };
  }
  const peaks = new Int16Array(pixels);
  takePeaks(codes, mapCells(axis.bins, from - step / 2, from + (axis.bins - 0.5) * step, pixels), NO_CODE, peaks);
  return { codes: peaks, from: 0.5 / pixels, step: 1 / pixels };
}
