// What each gesture on the plots and their axes does to the view.

import { byId } from "./dom.js";
import { addGestures } from "./gestures.js";
import { peakBetween } from "./marker.js";
import { frequencyAt } from "./pixels.js";

/** @typedef {import("./cursor.js").Spot} Spot */
/** @typedef {import("./gestures.js").Zoomer} Zoomer */
/** @typedef {import("./state.js").State} State */

const TAP_REACH = 12; // pixels to each side, within which a tap finds its peak

/** @param {State} state */
export function addNavigation(state) {
  /** @type {Zoomer} */
  function zoomBand(from, to) {
    const { viewport, scene } = state;
    const { axis } = scene;
    if (!(viewport && axis)) return;
    state.changeView((view) => view.setBand([frequencyAt(viewport, from), frequencyAt(viewport, to)], axis));
  }

  /** @type {Zoomer} */
  function zoomLevels(from, to) {
    if (!state.viewport) return;
    const { bottom, top } = state.viewport;
    state.changeView((view) => view.setLevels([top - to * (top - bottom), top - from * (top - bottom)]));
  }

  /** @type {Zoomer} */
  function zoomTimes(from, to) {
    if (!state.viewport) return;
    const { start, stop } = state.viewport;
    const isDrag = Math.abs(to - from - 1) < 1e-9; // which keeps the view's length
    const staysAtTop = state.view.stop === null && !isDrag; // so that zooming does not stop a live waterfall
    const newest = staysAtTop ? stop : stop - from * (stop - start);
    state.changeView((view) => view.setTimes([newest - (to - from) * (stop - start), newest], state.link.scene));
  }

  /**
   * Puts the marker on the nearest peak or, if it is there already, lets it follow the highest again.
   * @param {Spot} spot
   */
  function mark({ plot, x }) {
    if (!state.viewport) return;
    const { low, high } = state.viewport;
    const frequency = frequencyAt(state.viewport, x);
    const reach = (TAP_REACH * (high - low)) / plot.clientWidth;
    state.changeView((view) => {
      const isThere = view.marker !== null && Math.abs(view.marker - frequency) <= reach;
      const peak = peakBetween(state.scene, view.traces, frequency - reach, frequency + reach);
      view.marker = peak && !isThere ? peak.frequency : null;
    });
  }

  /** @param {Spot | null} spot */
  const point = (spot) => state.moveCursor(spot);
  addGestures(byId("spectrum"), { x: zoomBand, y: zoomLevels, tap: mark, point });
  addGestures(byId("waterfall"), { x: zoomBand, y: zoomTimes, point });
  addGestures(byId("frequency-axis"), { x: zoomBand });
  addGestures(byId("level-axis"), { y: zoomLevels });
  addGestures(byId("time-axis"), { y: zoomTimes });
  byId("plots").addEventListener("dblclick", () => state.changeView((view) => view.reset()));
  // A finger's cursor stays after the finger has gone, until the next touch anywhere.
  document.addEventListener("pointerdown", () => state.moveCursor(null));
}
