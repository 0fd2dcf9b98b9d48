// What this page looks at. All of it is kept in the address, so that a link shows the same thing.

import { TRACES } from "./colours.js";
import { clamped, secondsOf } from "./pixels.js";
import { DIVISIONS } from "./scene.js";

/** @typedef {import("./scene.js").Axis} Axis */
/** @typedef {import("./scene.js").Box} Box */
/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {[number, number]} Range Rising. */
/** @typedef {Box & {bottom: number, top: number}} Viewport What the plots show: seconds, Hz and dB. */

const DEFAULT_TRACES = "live,peak";
const MIN_BINS = 8; // across the plots
const MIN_WINDOWS = 8; // down the waterfall
/** @type {Range} */
const LEVEL_LIMITS = [-400, 400]; // dB
const MIN_DECIBELS = 1; // down the spectrum
// `goTo` shows so many times a box's width, and so many times its length.
const BOX_WIDTHS = 8;
const BOX_LENGTHS = 10;
const MAX_NUMBER = 1e16; // in the address

/** The user's choices. What is null follows the sensor. */
export class View {
  /** @type {Range | null} Hz. */
  band;
  /** @type {Range | null} dB. */
  levels;
  /** @type {number | null} The time at the top of the waterfall, or null for the present. */
  stop;
  /** @type {number | null} Down the waterfall. */
  seconds;
  /** @type {number | null} Hz, or null for the highest peak. */
  marker;

  /** @param {string} fragment Of the address. Whatever makes no sense in it is left out. */
  constructor(fragment) {
    const fields = new URLSearchParams(fragment.slice(1));
    const traces = (fields.get("traces") ?? DEFAULT_TRACES).split(",");
    const seconds = numberOf(fields.get("seconds"));
    this.band = rangeOf(fields.get("band"));
    this.levels = rangeOf(fields.get("levels"));
    this.stop = numberOf(fields.get("time"));
    this.seconds = seconds && seconds > 0 ? seconds : null;
    this.marker = numberOf(fields.get("marker"));
    this.traces = Object.keys(TRACES).filter((name) => traces.includes(name));
    this.showsEmitters = fields.has("emitters");
    this.input = Math.max(0, Math.floor(numberOf(fields.get("input")) ?? 0));
  }

  /** The fragment for the address, which is empty for the default view. */
  get fragment() {
    const fields = {
      input: this.input || null,
      band: this.band?.map(shortened),
      levels: this.levels,
      time: this.stop && shortened(this.stop),
      seconds: this.seconds && shortened(this.seconds),
      marker: this.marker && shortened(this.marker),
      traces: this.traces.join() === DEFAULT_TRACES ? null : this.traces,
      emitters: this.showsEmitters ? 1 : null,
    };
    const given = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
    return given.length ? `#${given.map(([name, value]) => `${name}=${value}`).join("&")}` : "";
  }

  /** Whether `reset` would change anything. A marker that has been put somewhere counts too. */
  get isZoomed() {
    return [this.band, this.levels, this.seconds, this.marker].some((choice) => choice !== null);
  }

  reset() {
    this.band = null;
    this.levels = null;
    this.seconds = null;
    this.marker = null;
  }

  /**
   * What the plots show: the user's choices, and the sensor's for the rest. A band that a retune has left is ignored.
   * @param {Scene} live
   * @param {Axis} axis Of the scene that is shown.
   * @returns {Viewport}
   */
  viewport(live, axis) {
    const { reference_level: reference, db_per_div: division, waterfall_span: span } = live.settings;
    const isInBand = this.band && this.band[0] < axis.high && this.band[1] > axis.low;
    const [low, high] = this.band && isInBand ? fittedBand(this.band, axis) : [axis.low, axis.high];
    const [bottom, top] = this.levels
      ? fitted(this.levels, LEVEL_LIMITS, MIN_DECIBELS)
      : [reference - DIVISIONS * division, reference];
    const stop = this.stop ?? live.end;
    return { low, high, bottom, top, start: stop - (this.seconds ?? span), stop };
  }

  /**
   * @param {Range} band
   * @param {Axis} axis
   */
  setBand(band, axis) {
    const isWhole = band[1] - band[0] >= axis.high - axis.low;
    this.band = isWhole ? null : fittedBand(band, axis);
  }

  /** @param {Range} levels */
  setLevels(levels) {
    const [bottom, top] = fitted(levels, LEVEL_LIMITS, MIN_DECIBELS);
    this.levels = [Number(bottom.toFixed(2)), Number(top.toFixed(2))];
  }

  /**
   * Shows a range of time, as far as the history goes. A range that reaches the present is live, unless it is longer
   * than the sensor's waterfall, whose rows are the only ones that come live.
   * @param {Range} times
   * @param {Scene} live
   */
  setTimes(times, live) {
    const span = live.settings.waterfall_span;
    const oldest = Math.min(live.status.history_start, live.end - span);
    const [start, stop] = fitted(times, [oldest, live.end], MIN_WINDOWS * (live.axis?.window_seconds ?? 0));
    const seconds = secondsOf({ start, stop });
    const isSensorsSpan = Math.abs(seconds / span - 1) < 1e-3;
    const isLive = times[1] >= live.end && (isSensorsSpan || seconds < span);
    this.seconds = isSensorsSpan ? null : seconds;
    this.stop = isLive ? null : stop;
  }

  /** @param {Scene} live */
  goLive(live) {
    this.stop = null;
    if (this.seconds && this.seconds > live.settings.waterfall_span) this.seconds = null;
  }

  /**
   * Shows an emission with room around it, or its end if it is long.
   * @param {Box} box
   * @param {Scene} live
   */
  goTo(box, live) {
    if (!live.axis) return;
    const frequency = (box.low + box.high) / 2;
    const reach = (BOX_WIDTHS * Math.max(box.high - box.low, MIN_BINS * live.axis.step)) / 2;
    const length = Math.max(box.stop - box.start, MIN_WINDOWS * live.axis.window_seconds);
    const seconds = Math.min(BOX_LENGTHS * length, live.settings.waterfall_span);
    const stop = box.stop + Math.max(0, seconds - length) / 2;
    this.setBand([frequency - reach, frequency + reach], live.axis);
    this.setTimes([stop - seconds, stop], live);
    this.stop ??= live.end; // or the emission would move out of view
    this.marker = null;
  }
}

/**
 * A range that is moved and resized as little as it takes to lie within limits.
 * @param {Range} range
 * @param {Range} limits
 * @param {number} minLength
 * @returns {Range}
 */
function fitted([low, high], [lowest, highest], minLength) {
  const length = clamped(high - low, minLength, highest - lowest);
  const first = clamped((low + high - length) / 2, lowest, highest - length);
  return [first, first + length];
}

/**
 * @param {Range} band
 * @param {Axis} axis
 */
function fittedBand(band, axis) {
  return fitted(band, [axis.low, axis.high], MIN_BINS * axis.step);
}

/**
 * The number in a field of the address, or null if it has none that makes sense.
 * @param {string | null} text
 */
function numberOf(text) {
  return text && Math.abs(Number(text)) < MAX_NUMBER ? Number(text) : null;
}

/**
 * @param {string | null} text
 * @returns {Range | null}
 */
function rangeOf(text) {
  const [low = null, high = null] = (text ?? "").split(",").map(numberOf);
  return low !== null && high !== null && low < high ? [low, high] : null;
}

/**
 * A number for the address, without the digits that only rounding has made.
 * @param {number} value
 */
function shortened(value) {
  return Number(value.toPrecision(12));
}
