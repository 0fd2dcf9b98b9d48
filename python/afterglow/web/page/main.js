// Starts the page, and draws it when something has changed: at most once for each frame of the screen.

import { Bars } from "./bars.js";
import { byId } from "./dom.js";
import { EmitterTable } from "./emitters.js";
import { addNavigation } from "./navigation.js";
import { Plots } from "./plots.js";
import { State } from "./state.js";

const TEXT_MILLISECONDS = 250; // between two changes of the figures, so that they can be read

const state = new State(requestDrawing);
const plots = new Plots(state);
const bars = new Bars(state);
const table = new EmitterTable(state.link, (box) => state.changeView((view) => view.goTo(box, state.link.scene)));

let frameRequest = 0;
let textTimer = 0;
let areTextsDue = true;

/** @param {boolean} isUrgent Whether the texts must follow at once, as the plots always do. */
function requestDrawing(isUrgent) {
  if (isUrgent) {
    areTextsDue = true;
  } else if (!textTimer) {
    textTimer = setTimeout(() => {
      textTimer = 0;
      requestDrawing(true);
    }, TEXT_MILLISECONDS);
  }
  if (!frameRequest) frameRequest = requestAnimationFrame(draw);
}

function draw() {
  frameRequest = 0;
  const { viewport } = state;
  if (areTextsDue) {
    areTextsDue = false;
    bars.update(viewport);
    if (viewport) plots.placeMarker(viewport);
    if (!byId("emitters").hidden) table.refresh();
  }
  if (viewport) {
    plots.paint(viewport);
    plots.placeCursor(viewport);
  }
}

/** A hidden tab has no link, so it costs neither side anything. The sensor fills the gap when it is shown again. */
function followVisibility() {
  if (document.hidden) state.link.close();
  else state.link.open();
}

state.writeAddress();
addNavigation(state);
new ResizeObserver(() => {
  plots.resize();
  if (state.viewport) plots.paint(state.viewport); // in this same frame, or the empty layers would flash
}).observe(byId("plots"));
document.addEventListener("visibilitychange", followVisibility);
window.addEventListener("hashchange", () => location.reload());
followVisibility();
