// The bars above and below the plots, and the notice over them.

import { TRACES } from "./colours.js";
import { byId, setText, textElement } from "./dom.js";
import { bitRateText, hertzText, momentText, trimmed, widthText } from "./text.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./view.js").Viewport} Viewport */

export class Bars {
  #state;
  #slider = /** @type {HTMLInputElement} */ (byId("history"));
  #inputs = /** @type {HTMLSelectElement} */ (byId("input"));
  /** @type {Map<string, HTMLElement>} */
  #traceButtons = new Map();

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    for (const name of Object.keys(TRACES)) this.#addTraceButton(name);
    byId("whole").onclick = () => state.changeView((view) => view.reset());
    byId("show-emitters").onclick = () =>
      state.changeView((view) => {
        view.showsEmitters = !view.showsEmitters;
      });
    byId("live").onclick = () => {
      if (state.view.stop === null) state.pause();
      else state.changeView((view) => view.goLive(state.link.scene));
    };
    this.#slider.oninput = () => this.#slide();
    this.#inputs.onchange = () => {
      state.view.input = this.#inputs.selectedIndex;
      state.writeAddress();
      location.reload();
    };
  }

  /** @param {Viewport | null} viewport */
  update(viewport) {
    const { view, link, past } = this.#state;
    const { settings, status } = link.scene;
    setText(byId("notice"), link.problem || past.problem || status.problem || "");
    for (const [name, button] of this.#traceButtons) setPressed(button, view.traces.includes(name));
    setText(byId("live"), view.stop === null ? "Pause" : "Go live");
    byId("live").classList.toggle("is-offered", view.stop !== null);
    setPressed(byId("show-emitters"), view.showsEmitters);
    byId("whole").toggleAttribute("disabled", !view.isZoomed);
    byId("show-emitters").hidden = !settings.detector;
    byId("emitters").hidden = !(settings.detector && view.showsEmitters);
    if (!viewport) return;
    this.#showTitle();
    this.#showInputs(settings.inputs);
    this.#showTime(viewport);
    setText(byId("status"), this.#statusText());
  }

  /** @param {string} name */
  #addTraceButton(name) {
    const button = textElement("button", TRACES[name].label);
    button.style.setProperty("--trace", TRACES[name].colour);
    button.onclick = () =>
      this.#state.changeView((view) => {
        const shown = new Set(view.traces);
        if (!shown.delete(name)) shown.add(name);
        view.traces = Object.keys(TRACES).filter((each) => shown.has(each)); // which keeps their order
      });
    this.#traceButtons.set(name, button);
    byId("trace-buttons").append(button);
  }

  /** Names a sweep, a band or real samples by their two edges, and any other tuning by its centre and width. */
  #showTitle() {
    const { axis, settings } = this.#state.scene;
    if (!axis) return;
    /** @param {number} hertz */
    const text = (hertz) => trimmed(hertzText(hertz, axis.step));
    const isUpperHalf = axis.low > settings.center_frequency - axis.step; // as of real samples
    const band = settings.sweep ?? settings.band ?? (isUpperHalf && [settings.center_frequency, axis.high]);
    const span = widthText(axis.high - axis.low);
    const title = band ? band.map(text).join(" to ") : `${text(settings.center_frequency)}, ${span} wide`;
    setText(byId("title"), title);
    if (!document.title.startsWith(title)) document.title = `${title} · ${location.hostname} · Afterglow`;
  }

  /** @param {number} count */
  #showInputs(count) {
    if (this.#inputs.length === count) return;
    this.#inputs.replaceChildren(...Array.from({ length: count }, (_, input) => new Option(`Input ${input}`)));
    this.#inputs.selectedIndex = this.#state.view.input;
    this.#inputs.hidden = count < 2;
  }

  /**
   * The times at the waterfall's top when the slider is at its two ends.
   * @param {Viewport} viewport
   */
  #sliderRange({ start, stop }) {
    const live = this.#state.link.scene;
    return [Math.min(live.status.history_start + (stop - start), live.end), live.end];
  }

  /** @param {Viewport} viewport */
  #showTime(viewport) {
    const { view, scene } = this.#state;
    const [oldest, newest] = this.#sliderRange(viewport);
    const resolution = view.stop === null ? 1 : (viewport.stop - viewport.start) / 10;
    this.#slider.valueAsNumber = newest > oldest ? (viewport.stop - oldest) / (newest - oldest) : 1;
    setText(byId("time"), momentText(viewport.stop, scene.origin, resolution));
  }

  /** Moves the view to the slider's time. */
  #slide() {
    const { viewport, link } = this.#state;
    if (!viewport) return;
    const [oldest, newest] = this.#sliderRange(viewport);
    const stop = newest - (1 - this.#slider.valueAsNumber) * (newest - oldest);
    this.#state.changeView((view) => view.setTimes([stop - (viewport.stop - viewport.start), stop], link.scene));
  }

  #statusText() {
    const { link, past, scene } = this.#state;
    const { status } = link.scene;
    const parts = [
      past.isLoading && "Loading…",
      !status.spectra && "Waiting for samples",
      scene.status.remark,
      status.clipped_samples && "Clipped",
      status.skipped_samples && "Samples lost",
      link.restarts && "Restarted",
      scene.axis && `RBW ${widthText(scene.axis.bandwidth)}`,
      link.isUp ? bitRateText(link.byteRate) : "No link",
    ];
    return parts.filter(Boolean).join("  ·  ");
  }
}

/**
 * @param {HTMLElement} button
 * @param {boolean} isPressed
 */
function setPressed(button, isPressed) {
  button.setAttribute("aria-pressed", String(isPressed));
}
