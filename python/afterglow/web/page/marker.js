// The marker: on the highest peak in view, or on the bin that it was put on. It reads every trace that is shown.

import { TRACES } from "./colours.js";
import { byId, textElement } from "./dom.js";
import { UNMEASURED } from "./scene.js";
import { hertzText, levelText } from "./text.js";

/** @typedef {import("./scene.js").Axis} Axis */
/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{bin: number, frequency: number, trace: string}} Marker */

const LEVEL_RESOLUTION = 0.1; // dB

/**
 * The highest bin from `low` to `high` Hz, on the highest of these traces. With no bin there, the nearest.
 * @param {Scene} scene
 * @param {string[]} names From the lowest trace to the highest.
 * @param {number} low
 * @param {number} high
 * @returns {Marker | null}
 */
export function peakBetween(scene, names, low, high) {
  const { axis } = scene;
  const trace = names.at(-1);
  const codes = trace && scene.trace(trace);
  if (!(axis && trace && codes)) return null;
  const first = Math.max(0, Math.ceil((low - axis.first) / axis.step));
  const last = Math.min(axis.bins - 1, Math.floor((high - axis.first) / axis.step));
  let bin = first <= last ? first : Math.round(((low + high) / 2 - axis.first) / axis.step);
  for (let other = first; other <= last; other++) {
    if (codes[other] > codes[bin]) bin = other;
  }
  return bin >= 0 && bin < axis.bins ? { bin, frequency: axis.first + bin * axis.step, trace } : null;
}

/**
 * The marker's frequency, and then its level on each trace, each with a colour.
 * @param {Scene} scene
 * @param {string[]} names
 * @param {Marker} marker
 */
export function readingsOf(scene, names, marker) {
  const { step = 1, unit = "" } = scene.axis ?? {};
  const levels = [...names].reverse().map((name) => {
    const level = scene.levelOf(scene.trace(name)?.[marker.bin] ?? UNMEASURED);
    return { text: levelText(level, unit, LEVEL_RESOLUTION), colour: TRACES[name].colour };
  });
  return [{ text: hertzText(marker.frequency, step / 2), colour: "" }, ...levels];
}

/**
 * Writes the line over the spectrum.
 * @param {Scene} scene
 * @param {string[]} names
 * @param {Marker | null} marker
 * @param {boolean} isFixed Whether the user has put it there.
 */
export function showMarker(scene, names, marker, isFixed) {
  const elements = (marker ? readingsOf(scene, names, marker) : []).map(({ text, colour }) => {
    const element = textElement("span", text);
    element.style.color = colour;
    return element;
  });
  elements[0]?.prepend(isFixed ? "▼ Marker " : "▼ ");
  byId("marker").replaceChildren(...elements);
}
