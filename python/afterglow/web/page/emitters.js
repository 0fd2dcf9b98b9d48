// The table of emitters. The sensor groups them and words each cell, as it does for the window.

import { byId, textElement } from "./dom.js";

/** @typedef {import("./link.js").Link} Link */
/** @typedef {import("./messages.js").Message} Message */
/** @typedef {import("./scene.js").Box} Box */

const REFRESH_MILLISECONDS = 1000; // rows that move faster cannot be clicked

export class EmitterTable {
  #link;
  #onChosen;
  /** @type {Message | null} */
  #table = null;
  #restarts = 0; // of the sensor, when that table came
  #showsLines = false;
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
      if (answer.version) this.#show(answer);
    } catch (error) {
      this.#table = null;
      byId("emitter-rows").replaceChildren(remarkRow(`${error}`));
    } finally {
      this.#isAsking = false;
      this.#askedAt = performance.now();
    }
  }

  /** @param {Message} table */
  #show(table) {
    this.#table = table;
    /** @param {Message} emitter */
    const rowOf = ({ cells, last: [start, stop, low, high] }) => {
      const row = document.createElement("tr");
      row.append(...cells.map((/** @type {string} */ cell) => textElement("td", cell)));
      return clickable(row, () => this.#onChosen({ start, stop, low, high }));
    };
    const rows = table.transmitters.map(rowOf);
    if (table.fold_text) {
      const toggle = () => {
        this.#showsLines = !this.#showsLines;
        this.#show(table);
      };
      rows.push(clickable(remarkRow(`${this.#showsLines ? "▾" : "▸"} ${table.fold_text}`), toggle));
    }
    if (this.#showsLines || !table.fold_text) rows.push(...table.lines.map(rowOf));
    if (table.left_out) rows.push(remarkRow(`${table.left_out} weaker ones are left out`));
    if (!rows.length) rows.push(remarkRow("Nothing has been found yet"));
    const headings = table.headings.map((/** @type {string} */ heading) => textElement("th", heading));
    byId("emitter-headings").replaceChildren(...headings);
    byId("emitter-rows").replaceChildren(...rows);
  }
}

/**
 * A row with one text across all columns.
 * @param {string} text
 */
function remarkRow(text) {
  const row = document.createElement("tr");
  const cell = textElement("td", text);
  cell.colSpan = 100;
  row.append(cell);
  return row;
}

/**
 * @param {HTMLElement} row
 * @param {() => void} action For a click, or for Enter.
 */
function clickable(row, action) {
  row.tabIndex = 0;
  row.addEventListener("click", action);
  row.addEventListener("keydown", (event) => event.key === "Enter" && action());
  return row;
}
