// The table of emitters. The sensor groups them and words each cell, as it does for the window.

import { byId, keepChildren, setText } from "./dom.js";

/** @typedef {import("./link.js").Link} Link */
/** @typedef {import("./messages.js").Message} Message */
/** @typedef {import("./scene.js").Box} Box */
/**
 * @typedef {object} TableRow
 * @property {string[]} cells A single one is a remark, which goes across all columns.
 * @property {() => void} [action] For a click, or for Enter.
 */

const REFRESH_MILLISECONDS = 1000; // rows that move faster cannot be clicked
const ALL_COLUMNS = 100; // more than any table has

export class EmitterTable {
  #link;
  #onChosen;
  /** @type {Message | null} */
  #table = null;
  #restarts = 0; // of the sensor, when that table came
  #showsLines = false; // whether the steady lines are unfolded
  #isAsking = false;
  #askedAt = -Infinity;

  /**
   * @param {Link} link
   * @param {(box: Box) => void} onChosen Gets the last emission of the emitter that was clicked.
   */
  constructor(link, onChosen) {
    this.#link = link;
    this.#onChosen = onChosen;
  }

  /** Asks for the table if it is due. Call it regularly while the table is shown. */
  async refresh() {
    if (this.#isAsking || performance.now() < this.#askedAt + REFRESH_MILLISECONDS) return;
    this.#isAsking = true;
    try {
      const version = this.#restarts === this.#link.restarts ? (this.#table?.version ?? 0) : 0;
      this.#restarts = this.#link.restarts;
      const answer = await this.#link.ask("emitters", { version });
      if (answer.version) this.#show(answer); // it has none if the table is the same
    } catch (error) {
      this.#table = null;
      showRows([{ cells: [`${error}`] }]);
    } finally {
      this.#isAsking = false;
      this.#askedAt = performance.now();
    }
  }

  /** @param {Message} table */
  #show(table) {
    this.#table = table;
    /**
     * @param {Message} emitter
     * @returns {TableRow}
     */
    const rowOf = ({ cells, last: [start, stop, low, high] }) => ({
      cells,
      action: () => this.#onChosen({ start, stop, low, high }),
    });
    /** @type {TableRow[]} */
    const rows = table.transmitters.map(rowOf);
    if (table.fold_text) {
      const toggle = () => {
        this.#showsLines = !this.#showsLines;
        this.#show(table);
      };
      rows.push({ cells: [`${this.#showsLines ? "▾" : "▸"} ${table.fold_text}`], action: toggle });
    }
    if (this.#showsLines || !table.fold_text) rows.push(...table.lines.map(rowOf));
    if (table.left_out) rows.push({ cells: [`${table.left_out} weaker ones are left out`] });
    if (!rows.length) rows.push({ cells: ["Nothing has been found yet"] });
    setCells(byId("emitter-headings"), "th", table.headings);
    showRows(rows);
  }
}

/**
 * Writes the rows into the elements that are there. New elements would lose the focus, and a click that has begun.
 * @param {TableRow[]} rows
 */
function showRows(rows) {
  const elements = keepChildren(byId("emitter-rows"), "tr", rows.length);
  rows.forEach(({ cells, action }, index) => {
    const element = elements[index];
    const [firstCell] = setCells(element, "td", cells);
    if (cells.length === 1) firstCell.colSpan = ALL_COLUMNS;
    else firstCell.removeAttribute("colspan");
    if (action) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
    element.onclick = action ?? null;
    element.onkeydown = (event) => {
      if (event.key === "Enter") action?.();
    };
  });
}

/**
 * Gives a row a cell for each text, and returns those.
 * @param {HTMLElement} row
 * @param {"th" | "td"} tag
 * @param {string[]} texts
 */
function setCells(row, tag, texts) {
  const cells = keepChildren(row, tag, texts.length);
  for (const [index, cell] of cells.entries()) setText(cell, texts[index]);
  return cells;
}
