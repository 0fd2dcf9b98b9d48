// What the sensor's pictures add up to: of the present, or of a stretch of the past.

import { changed, summed } from "./messages.js";
import { spliced } from "./rows.js";

/** @typedef {import("./messages.js").Message} Message */
/** @typedef {import("./messages.js").Table} Table */
/** @typedef {import("./rows.js").Row} Row */
/** @typedef {{start: number, stop: number, low: number, high: number}} Box Seconds and Hz. */
/**
 * The bins, as the picture's field `axis` gives them.
 * @typedef {object} Axis
 * @property {number} first Hz at the middle of the lowest bin.
 * @property {number} step Hz from one bin to the next.
 * @property {number} bins
 * @property {number} bins_per_column Of the density.
 * @property {number} low The lowest Hz to show.
 * @property {number} high
 * @property {number} bandwidth A bin's noise bandwidth, in Hz.
 * @property {number} window_seconds
 * @property {string} unit Of levels.
 */
/**
 * @typedef {object} Density
 * @property {Int16Array} codes Top row first, and then a row for levels off the scale.
 * @property {number} rows Without that last one.
 * @property {number} columns
 * @property {number} weight Spectra in a column.
 * @property {number} low Hz at the first column's lower edge.
 * @property {number} high
 * @property {number} top dB at the first row's upper edge.
 * @property {number} bottom
 */

export const FLOOR = -200; // dBFS, from which codes count
export const DIVISIONS = 10; // of the level axis, each of the sensor's `db_per_div`
export const UNMEASURED = -1; // a trace's code for a bin that has no level

const TRACE_ORDER = ["average", "live", "peak", "max_hold", "min_hold"]; // in a picture
const TRACE_STEP = 3 / 32; // dB
const DENSITY_LEVELS = 256;
const MAX_EMISSIONS = 5000; // the newest, which are kept for the live waterfall

export class Scene {
  /** @type {Message} */
  settings = {};
  /** @type {Message} */
  status = {};
  /** @type {Axis | null} */
  axis = null;
  /** @type {Int16Array[]} The codes of each trace in TRACE_ORDER. */
  traces = [];
  /** @type {Density | null} */
  density = null;
  /** @type {Row[]} Oldest first. It is replaced, and never changed. */
  rows = [];
  rowEpoch = 0; // changes when all rows are replaced
  /** @type {Box[]} */
  emissions = [];
  /** @type {Box[]} Those that are still on, which have no end. */
  active = [];
  #counts = { events: 0, emissions: 0 }; // of the records that the sensor has sent or passed over
  #runStart = 0; // the number of the first emission since a reset

  /** Seconds at the waterfall's newest edge. */
  get end() {
    return this.rows.at(-1)?.stop ?? this.status.time ?? 0;
  }

  /** Unix time at signal time 0, or null. A gap in the stream changes it, so each scene has its own. */
  get origin() {
    return this.status.history_origin ?? this.status.utc_origin ?? null;
  }

  /** A copy that later pictures leave alone. They replace a scene's parts, and never change one. */
  frozen() {
    return Object.assign(new Scene(), this);
  }

  /** What a new connection need not send again: the protocol's `cursor`, and not the pointer's. */
  get cursor() {
    return { ...this.#counts, epoch: this.rowEpoch, rows: this.rows.at(-1)?.start ?? 0 };
  }

  /**
   * A trace's codes, or null while nothing has been measured on the present bins.
   * @param {string} name
   */
  trace(name) {
    const codes = this.traces[TRACE_ORDER.indexOf(name)];
    return this.status.spectra && codes?.length === this.axis?.bins ? codes : null;
  }

  /**
   * The dB of a trace's code, or NaN if nothing was measured.
   * @param {number} code
   */
  levelOf(code) {
    if (code === UNMEASURED) return Number.NaN;
    const steps = code < 0 ? code + 1 : code; // the codes under the floor pass over UNMEASURED
    return FLOOR + this.settings.level_offset + steps * TRACE_STEP;
  }

  /** @param {Message} picture */
  add(picture) {
    if (picture.settings) this.settings = { ...this.settings, ...picture.settings };
    this.status = picture.status ?? this.status;
    this.axis = picture.axis ?? this.axis;
    if (picture.traces) this.#addTraces(picture.traces);
    if (picture.density && this.axis) this.#addDensity(picture.density, this.axis);
    if (picture.rows) {
      this.rows = spliced(this.rows, picture.rows);
      this.rowEpoch = picture.rows.epoch;
    }
    if (picture.events) this.#counts.events = picture.events.first + picture.events.table.rows;
    if (picture.emissions) this.#addEmissions(picture.emissions);
    if (picture.active) this.active = boxesOf(picture.active).map((box) => ({ ...box, stop: Infinity }));
  }

  /** @param {Message} field */
  #addTraces({ steps, changes }) {
    this.traces = steps ? steps.map(summed) : this.traces.map((codes, index) => changed(codes, changes[index]));
  }

  /**
   * @param {Message} field
   * @param {Axis} axis
   */
  #addDensity({ detail, weight, steps, changes }, axis) {
    const { rows, columns } = steps ?? changes;
    const range = DIVISIONS * this.settings.db_per_div;
    const halfLevel = range / (DENSITY_LEVELS - 1) / 2;
    // Each step of `detail` halves the levels or the columns, in turn.
    const binsPerCell = axis.bins_per_column * 2 ** Math.floor(detail / 2);
    const low = axis.first - axis.step / 2;
    this.density = {
      codes: steps ? summed(steps) : changed(this.density?.codes ?? new Int16Array(), changes),
      rows: rows - 1,
      columns,
      weight,
      low,
      high: low + columns * binsPerCell * axis.step,
      top: this.settings.reference_level + halfLevel,
      bottom: this.settings.reference_level - range - halfLevel,
    };
  }

  /**
   * Adds new emissions, and drops all that came before the last reset.
   * @param {Message} field
   */
  #addEmissions({ first, run_start: runStart, table }) {
    const earlier = runStart === this.#runStart ? this.emissions : [];
    const ofRun = boxesOf(table).slice(Math.max(0, runStart - first));
    this.emissions = earlier.concat(ofRun).slice(-MAX_EMISSIONS);
    this.#runStart = runStart;
    this.#counts.emissions = first + table.rows;
  }
}

/**
 * @param {Table} table Of emissions.
 * @returns {Box[]}
 */
export function boxesOf({ values, rows, columns }) {
  return Array.from({ length: rows }, (_, row) => {
    const [start, stop, low, high] = values.subarray(row * columns);
    return { start, stop, low, high };
  });
}
