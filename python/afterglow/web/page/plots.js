// The spectrum and the waterfall together: their layers, their axes, the marker and the cursor.

import { Axes } from "./axes.js";
import { hideCursor, showCursor } from "./cursor.js";
import { depthOf, paintDensity } from "./density.js";
import { byId } from "./dom.js";
import { peakBetween, readingsOf, showMarker } from "./marker.js";
import { frequencyAt, Layer } from "./pixels.js";
import { hertzText, levelText, momentText } from "./text.js";
import { paintTraces } from "./traces.js";
import { paintBoxes, Waterfall } from "./waterfall.js";

/** @typedef {import("./cursor.js").Spot} Spot */
/** @typedef {import("./marker.js").Marker} Marker */
/** @typedef {import("./state.js").State} State */
/** @typedef {import("./view.js").Viewport} Viewport */

export class Plots {
  #state;
  #density = new Layer(byId("density"), { alpha: false });
  #traces = new Layer(byId("traces"), { alpha: true });
  #rows = new Layer(byId("rows"), { alpha: false });
  #boxes = new Layer(byId("boxes"), { alpha: true });
  #waterfall = new Waterfall(this.#rows);
  #axes = new Axes();
  #fontSize = 12; // pixels
  #room = { width: 1, spectrum: 1, waterfall: 1 }; // font heights
  /** @type {Marker | null} It moves only when the texts are written, so that it agrees with its own. */
  #marker = null;

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
  }

  /** Takes the sizes that the layout has given, which empties the layers. */
  resize() {
    for (const layer of [this.#density, this.#traces, this.#rows, this.#boxes]) layer.resize();
    this.#fontSize = Number.parseFloat(getComputedStyle(document.body).fontSize);
    this.#room = {
      width: byId("spectrum").clientWidth / this.#fontSize,
      spectrum: byId("spectrum").clientHeight / this.#fontSize,
      waterfall: byId("waterfall").clientHeight / this.#fontSize,
    };
  }

  /**
   * Paints each layer whose content has changed.
   * @param {Viewport} viewport
   */
  paint(viewport) {
    const { scene, view, isStale, link } = this.#state;
    this.#axes.update(viewport, scene.axis?.unit ?? "", depthOf(scene.density), this.#room);
    paintDensity(this.#density, scene.density, viewport, this.#axes.grid);
    paintTraces(this.#traces, scene, viewport, view.traces, this.#marker, this.#fontSize);
    // Until the stretch for a new view has come, the last one and the live rows show what they can of it.
    const rows = isStale && scene !== link.scene ? scene.rows.concat(link.scene.rows) : scene.rows;
    this.#waterfall.paint(rows, [link.restarts, scene.rowEpoch, isStale].join(), viewport);
    paintBoxes(this.#boxes, scene, viewport);
    for (const id of ["spectrum", "marker"]) byId(id).classList.toggle("is-stale", isStale || !link.isUp);
  }

  /**
   * Moves the marker, and writes its levels.
   * @param {Viewport} viewport
   */
  placeMarker({ low, high }) {
    const { scene, view } = this.#state;
    this.#marker = peakBetween(scene, view.traces, view.marker ?? low, view.marker ?? high);
    showMarker(scene, view.traces, this.#marker, view.marker !== null);
  }

  /** @param {Viewport} viewport */
  placeCursor(viewport) {
    const spot = this.#state.cursor;
    if (!spot) return hideCursor();
    const texts = spot.plot.id === "spectrum" ? this.#spectrumAt(spot, viewport) : this.#waterfallAt(spot, viewport);
    showCursor(spot, texts.join("  ·  "));
  }

  /**
   * The highest bin in the cursor's pixel, with its level on each trace.
   * @param {Spot} spot
   * @param {Viewport} viewport
   */
  #spectrumAt({ plot, x }, viewport) {
    const { scene, view } = this.#state;
    const frequency = frequencyAt(viewport, x);
    const reach = (viewport.high - viewport.low) / plot.clientWidth / 2;
    const peak = peakBetween(scene, view.traces, frequency - reach, frequency + reach);
    return peak ? readingsOf(scene, view.traces, peak).map(({ text }) => text) : [hertzText(frequency, reach)];
  }

  /**
   * The frequency, the level and the time of the cursor's pixel.
   * @param {Spot} spot
   * @param {Viewport} viewport
   */
  #waterfallAt({ plot, x, y }, viewport) {
    const { scene } = this.#state;
    const { low, high, start, stop } = viewport;
    return [
      hertzText(frequencyAt(viewport, x), (high - low) / plot.clientWidth),
      levelText(this.#waterfall.levelAt(x, y, viewport), scene.axis?.unit ?? "", 1),
      momentText(stop - y * (stop - start), scene.origin, (stop - start) / plot.clientHeight),
    ];
  }
}
