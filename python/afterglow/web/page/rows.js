// The waterfall's rows, and the splices in which they travel.

import { summed } from "./messages.js";

/** @typedef {import("./messages.js").Message} Message */
/** @typedef {{low: number, high: number, columns: number, offset: number}} Band Hz at its edges, and dB to add. */
/** @typedef {{start: number, stop: number, band: Band, codes: Int16Array}} Row Times are seconds. */

export const ROW_STEP = 31 / 32; // dB for each code

const TILE = 16; // columns that share a typical code

/**
 * The rows after a picture's splices.
 * @param {Row[]} before
 * @param {Message} field The picture's `rows`.
 */
export function spliced(before, { anew, oldest, splices }) {
  let rows = anew ? [] : before;
  for (const { from, to, groups } of splices) {
    const earlier = rows.filter((row) => row.start < from);
    const later = rows.filter((row) => row.start >= to);
    rows = earlier.concat(groups.flatMap(rowsOf), later);
  }
  return rows.filter((row) => row.stop > oldest);
}

/**
 * @param {Message} group
 * @returns {Row[]}
 */
function rowsOf({ band: [center, span, bins], level_offset: offset, times, end, levels: [steps, differences] }) {
  const { values, rows, columns } = differences;
  const low = center - span / 2 - span / bins / 2;
  const band = { low, high: low + span, columns, offset };
  const typical = summed(steps);
  return Array.from({ length: rows }, (_, row) => {
    const codes = new Int16Array(values.subarray(row * columns, (row + 1) * columns));
    for (let column = 0; column < columns; column++) codes[column] += typical[Math.floor(column / TILE)];
    return { start: times[row], stop: times[row + 1] ?? end, band, codes };
  });
}
