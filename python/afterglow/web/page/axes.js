// The labels of the axes and of the colour scales. They are made anew only when the viewport or the layout changes.

import { DENSITY, WATERFALL } from "./colours.js";
import { shadeOf } from "./density.js";
import { byId, setText, textElement } from "./dom.js";
import { across, clamped, down, secondsOf } from "./pixels.js";
import { hertzText, numberText, secondsText } from "./text.js";

/** @typedef {import("./view.js").Viewport} Viewport */
/** @typedef {{place: number, text: string}} Label Its place is a share of the axis, from the left or the top. */
/** @typedef {{across: number[], down: number[]}} Grid The places of the spectrum's lines. */

const DIGIT_WIDTH = 0.62; // of the font's height
const GAP = 1.5; // font heights between two frequencies, at least
const NARROW = 45; // font heights; on an axis under so many, only the last frequency has its unit
const LEVEL_ROOM = 1.9; // font heights for each label of an upright axis
const TIME_ROOM = 3.2; // the same beside the waterfall
const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200]; // seconds
const MAX_TIME_LENGTH = 5; // characters; where a label is longer, only the first has its unit
const DAY = 86400;
const SHARES = ["100%", "10%", "1%", "0.1%"]; // the density's first labels, a decade apart

export class Axes {
  /** @type {Grid} */
  grid = { across: [], down: [] };
  #shown = ""; // all that the present labels were made from

  constructor() {
    byId("density-scale").style.setProperty("--colours", DENSITY.gradient);
    byId("waterfall-scale").style.setProperty("--colours", WATERFALL.gradient);
  }

  /**
   * @param {Viewport} viewport
   * @param {string} unit Of levels.
   * @param {number} depth The octaves that the density's colours span.
   * @param {{width: number, spectrum: number, waterfall: number}} room The plots' width and heights, in font heights.
   */
  update(viewport, unit, depth, room) {
    const { low, high, bottom, top } = viewport;
    const seconds = secondsOf(viewport);
    const shown = [low, high, bottom, top, seconds, unit, depth, ...Object.values(room)].join();
    if (shown === this.#shown) return;
    this.#shown = shown;
    const frequencies = frequencyLabels(viewport, room.width);
    const levels = levelLabels(viewport, room.spectrum / LEVEL_ROOM);
    this.grid = { across: frequencies.map(({ place }) => place), down: levels.map(({ place }) => place) };
    setText(byId("unit"), unit);
    show("frequency-axis", labelsThatFit(frequencies, room.width));
    show("level-axis", levels);
    show("time-axis", timeLabels(seconds, room.waterfall / TIME_ROOM));
    show("density-scale", densityLabels(depth, room.spectrum / LEVEL_ROOM));
    show("waterfall-scale", levelLabels(viewport, room.waterfall / TIME_ROOM));
  }
}

/**
 * @param {string} id
 * @param {Label[]} labels
 */
function show(id, labels) {
  const elements = labels.map(({ place, text }) => {
    const element = textElement("span", text);
    element.style.setProperty("--place", place.toFixed(5));
    return element;
  });
  byId(id).replaceChildren(...elements);
}

/**
 * The smallest of 1, 2 and 5 times a power of ten that is no less than `least`.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= least * (1 - 1e-9)) ?? 10);
}

/**
 * The multiples of `step` from `low` to `high`, with any that rounding has put just outside.
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-6);
  const count = Math.floor(high / step + 1e-6) - first + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

/**
 * @param {Viewport} viewport
 * @param {number} width In font heights.
 * @returns {Label[]}
 */
function frequencyLabels(viewport, width) {
  const { low, high } = viewport;
  const magnitude = Math.max(Math.abs(low), Math.abs(high));
  // A narrow axis keeps only its last unit, so two neighbours save half a unit each, at least.
  const saved = width < NARROW ? " MHz".length / 2 : 0; // characters
  /** @param {number} step */
  const roomFor = (step) => DIGIT_WIDTH * (hertzText(magnitude, step).length - saved) + GAP;
  let step = roundStep((high - low) / 20);
  while (step < high - low && (step / (high - low)) * width < roomFor(step)) step = roundStep(1.5 * step);
  return multiples(low, high, step).map((hertz) => ({
    place: across(viewport, hertz),
    text: hertzText(hertz, step, magnitude),
  }));
}

/**
 * Leaves out a label that would reach far over the axis' right end, where a phone has no margin. On a narrow
 * axis it also leaves out all units but the last.
 * @param {Label[]} labels
 * @param {number} width In font heights.
 */
function labelsThatFit(labels, width) {
  const inside = labels.filter(({ place, text }) => (1 - place) * width > (DIGIT_WIDTH * text.length) / 2 - 1);
  if (width >= NARROW) return inside;
  return inside.map((label) => (label === inside.at(-1) ? label : withoutUnit(label)));
}

/** @param {Label} label */
function withoutUnit({ place, text }) {
  return { place, text: text.split(" ")[0] };
}

/**
 * @param {Viewport} viewport
 * @param {number} count At most.
 * @returns {Label[]}
 */
function levelLabels(viewport, count) {
  const { bottom, top } = viewport;
  const step = roundStep((top - bottom) / clamped(count, 2, 12));
  return multiples(bottom, top, step).map((level) => ({ place: down(viewport, level), text: numberText(level, step) }));
}

/**
 * The smallest step of at least so many seconds that is round on a clock.
 * @param {number} least
 */
function timeStep(least) {
  if (least <= 10) return roundStep(least);
  return CLOCK_STEPS.find((step) => step >= least) ?? DAY * roundStep(least / DAY);
}

/**
 * Times before the waterfall's top.
 * @param {number} seconds
 * @param {number} count At most.
 * @returns {Label[]}
 */
function timeLabels(seconds, count) {
  const least = seconds / clamped(count, 2, 10);
  const step = timeStep(least);
  /** @param {number} age */
  const textOf = (age) => {
    if (step >= 3600) return `${numberText(-age / 3600, 1)} h`;
    if (step >= 60) return `${numberText(-age / 60, 1)} min`;
    return secondsText(-age, step, seconds);
  };
  const labels = multiples(0, seconds, step).map((age) => ({ place: age / seconds, text: textOf(age) }));
  const isLong = labels.some(({ text }) => text.length > MAX_TIME_LENGTH);
  return labels.map((label, index) => (isLong && index ? withoutUnit(label) : label));
}

/**
 * @param {number} depth
 * @param {number} count At most.
 * @returns {Label[]}
 */
function densityLabels(depth, count) {
  const decades = Math.floor(depth * Math.log10(2));
  return multiples(0, decades, Math.ceil((decades + 1) / Math.max(1, count))).map((decade) => ({
    place: 1 - shadeOf(-decade * Math.log2(10), depth),
    text: SHARES[decade] ?? `1e−${decade}`,
  }));
}
