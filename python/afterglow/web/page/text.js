// Frequencies, levels and times as text. Each has only the digits that tell it from a neighbour.

import { clamped } from "./pixels.js";

/** @typedef {[size: number, name: string]} Unit */

/** @type {Unit[]} */
const HERTZ = [
  [1e6, "MHz"],
  [1e3, "kHz"],
  [1, "Hz"],
];
/** @type {Unit[]} */
const SECONDS = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
];
/** @type {Unit[]} */
const BIT_RATES = [
  [1e6, "Mbit/s"],
  [1e3, "kbit/s"],
];
const MAX_DECIMALS = 9;

/**
 * The decimals that show a difference of `resolution`.
 * @param {number} resolution
 */
function decimalsFor(resolution) {
  return clamped(Math.ceil(-Math.log10(resolution) - 1e-6), 0, MAX_DECIMALS);
}

/**
 * A number with a real minus sign, which is as wide as a digit.
 * @param {number} value
 * @param {number} resolution
 */
export function numberText(value, resolution) {
  const digits = Math.abs(value).toFixed(decimalsFor(resolution));
  return value < 0 && Number(digits) ? `−${digits}` : digits;
}

/**
 * @param {Unit[]} units Largest first.
 * @param {number} value
 * @param {number} resolution
 * @param {number} magnitude By which the unit is chosen.
 */
function quantityText(units, value, resolution, magnitude) {
  const [size, name] = units.find(([each]) => Math.abs(magnitude) >= each) ?? units[units.length - 1];
  return `${numberText(value / size, resolution / size)} ${name}`;
}

/**
 * @param {number} frequency
 * @param {number} resolution
 * @param {number} magnitude By which the unit is chosen, so that all labels of an axis can share one.
 */
export function hertzText(frequency, resolution, magnitude = frequency) {
  return quantityText(HERTZ, frequency, resolution, magnitude);
}

/**
 * A width to three digits, without zeros at its end.
 * @param {number} hertz
 */
export function widthText(hertz) {
  return trimmed(hertzText(hertz, hertz / 100));
}

/**
 * A quantity's text without the zeros at the end of its decimals.
 * @param {string} text
 */
export function trimmed(text) {
  return text.replace(/(\.\d*[1-9])0+ |\.0+ /, "$1 ");
}

/**
 * @param {number} seconds
 * @param {number} resolution
 * @param {number} magnitude
 */
export function secondsText(seconds, resolution, magnitude) {
  return quantityText(SECONDS, seconds, resolution, magnitude);
}

/** @param {number} byteRate */
export function bitRateText(byteRate) {
  const bitRate = 8 * byteRate;
  const resolution = Math.max(1000, bitRate / 8); // coarse, so that the figure keeps still
  return quantityText(BIT_RATES, bitRate, resolution, bitRate);
}

/**
 * @param {number} level
 * @param {string} unit
 * @param {number} resolution
 */
export function levelText(level, unit, resolution) {
  return Number.isNaN(level) ? "–" : `${numberText(level, resolution)} ${unit}`;
}

/**
 * A time or a length as on a clock: like 5.0 s under a minute, and else like 1:05.0 or 2:01:05.0.
 * @param {number} seconds
 * @param {number} resolution
 */
function clockText(seconds, resolution) {
  const decimals = decimalsFor(resolution);
  const length = Number(Math.abs(seconds).toFixed(decimals));
  if (length < 60) return `${numberText(seconds, resolution)} s`;
  /** @param {string} digits */
  const padded = (digits) => (Number(digits) < 10 ? `0${digits}` : digits);
  const hours = Math.floor(length / 3600);
  const minutes = String(Math.floor(length / 60) % 60);
  const rest = padded((length % 60).toFixed(decimals));
  return (seconds < 0 ? "−" : "") + (hours ? `${hours}:${padded(minutes)}:${rest}` : `${minutes}:${rest}`);
}

/**
 * A moment in UTC, to a microsecond at best, or in signal time if the sensor knows no date.
 * @param {number} time Seconds of signal.
 * @param {number | null} origin Unix time at signal time 0.
 * @param {number} resolution
 */
export function momentText(time, origin, resolution) {
  const microseconds = Math.round(1e6 * ((origin ?? Number.NaN) + time));
  const seconds = Math.floor(microseconds / 1e6);
  const date = new Date(1000 * seconds); // which could hold only milliseconds of the rest
  if (Number.isNaN(date.getTime())) return clockText(time, resolution);
  const [day, clock] = date.toISOString().split(/[T.]/);
  const allDecimals = String(microseconds - 1e6 * seconds).padStart(6, "0");
  const decimals = allDecimals.slice(0, decimalsFor(resolution));
  const isToday = day === new Date().toISOString().split("T")[0];
  return `${isToday ? "" : `${day} `}${clock}${decimals ? `.${decimals}` : ""} UTC`;
}
