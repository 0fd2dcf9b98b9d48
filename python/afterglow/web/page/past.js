// Fetches the stretch of the past that is in view: a coarse picture at once, and then as fine a one as the link allows.

import { boxesOf, DIVISIONS, Scene } from "./scene.js";

/** @typedef {import("./link.js").Link} Link */
/** @typedef {import("./view.js").Viewport} Viewport */

const REST_MILLISECONDS = 120; // for which the view must be still
const QUICK_SECONDS = 0.4; // that the coarse picture may take on the link
const FULL_SECONDS = 8; // that the fine one may take
const BYTES_PER_CELL = 0.35; // of a deflated row of noise
const MIN_BYTE_RATE = 2 ** 14; // that a link is taken to carry

export class Past {
  /** @type {Scene | null} The last stretch that came, which may be of an earlier view. */
  scene = null;
  isCurrent = false; // whether it is of the present view
  isLoading = false;
  problem = "";
  #link;
  #onChange;
  #wanted = ""; // the key of the viewport that is fetched or held, or "" for the present
  #timer = 0;
  #fetching = new AbortController();

  /**
   * @param {Link} link
   * @param {() => void} onChange
   */
  constructor(link, onChange) {
    this.#link = link;
    this.#onChange = onChange;
  }

  /**
   * Fetches what a viewport shows, unless that is under way already. Null is for the present, which needs nothing.
   * @param {Viewport | null} viewport
   */
  follow(viewport) {
    const wanted = viewport ? keyOf(viewport) : "";
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    clearTimeout(this.#timer);
    this.#fetching.abort();
    this.#fetching = new AbortController();
    this.isCurrent = false;
    this.isLoading = viewport !== null;
    this.problem = "";
    if (viewport) this.#timer = setTimeout(() => this.#fetch(viewport, this.#fetching.signal), REST_MILLISECONDS);
    else this.scene = null;
  }

  /**
   * Takes a scene that is at hand for a viewport, so that nothing is fetched until the view moves.
   * @param {Viewport} viewport
   * @param {Scene} scene
   */
  hold(viewport, scene) {
    this.#wanted = keyOf(viewport);
    this.scene = scene;
    this.isCurrent = true;
  }

  /**
   * @param {Viewport} viewport
   * @param {AbortSignal} signal
   */
  async #fetch({ start, stop, bottom, top }, signal) {
    const link = this.#link;
    const scale = [top, (top - bottom) / DIVISIONS];
    const cellsPerSecond = Math.max(link.byteRate, MIN_BYTE_RATE) / BYTES_PER_CELL;
    // Live rows that reach back far enough are finer than a quick picture.
    const liveStart = link.scene.rows[0]?.start ?? Infinity;
    const isAtHand = liveStart <= Math.max(start, link.scene.status.history_start);
    try {
      const emissions = boxesOf((await link.ask("emissions", { start, stop }, signal)).table);
      for (const quick of isAtHand ? [false] : [true, false]) {
        const cells = Math.round(cellsPerSecond * (quick ? QUICK_SECONDS : FULL_SECONDS));
        const { picture } = await link.ask("stretch", { start, stop, scale, cells, quick }, signal);
        this.scene = new Scene();
        this.scene.add(picture);
        this.scene.emissions = emissions;
        this.isCurrent = true;
        this.#onChange();
      }
    } catch (error) {
      if (signal.aborted) return;
      this.problem = `That time cannot be shown: ${error instanceof Error ? error.message : error}`;
    }
    this.isLoading = false;
    this.#onChange();
  }
}

/**
 * All of a viewport that a stretch depends on. It always has the whole band.
 * @param {Viewport} viewport
 */
function keyOf({ start, stop, bottom, top }) {
  return [start, stop, bottom, top].join();
}
