// All that the page shows: the link with its live scene, the user's view, and the past that the view asks for.

import { Link } from "./link.js";
import { Past } from "./past.js";
import { View } from "./view.js";

/** @typedef {import("./view.js").Viewport} Viewport */

const ADDRESS_MILLISECONDS = 300; // for which the view must be still; browsers limit how often an address may change

export class State {
  view = new View(location.hash);
  /** @type {import("./cursor.js").Spot | null} */
  cursor = null;
  #onChange;
  #addressTimer = 0;
  #restarts = 0; // of the sensor, at the last picture
  #time = 0; // the sensor's then, in seconds

  /** @param {(isUrgent: boolean) => void} onChange Is told whether the texts too must follow at once. */
  constructor(onChange) {
    this.#onChange = onChange;
    this.link = new Link(this.view.input, () => this.#onPicture());
    this.past = new Past(this.link, () => onChange(true));
  }

  /** The scene that is shown. */
  get scene() {
    return this.past.scene ?? this.link.scene;
  }

  /** Whether that scene is of another time than the view's, whose own is yet to come. */
  get isStale() {
    return this.view.stop !== null && !this.past.isCurrent;
  }

  /** @returns {Viewport | null} Null until the first picture has come. */
  get viewport() {
    const axis = this.link.scene.axis && this.scene.axis;
    return axis && this.view.viewport(this.link.scene, axis);
  }

  /**
   * Lets `change` change the view, and then has the address and the past follow.
   * @param {(view: View) => void} change
   */
  changeView(change) {
    change(this.view);
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_MILLISECONDS);
    this.#followView();
    this.#onChange(true);
  }

  /** Stops the picture as it is. The sensor could not make its density again once the samples have gone. */
  pause() {
    const { scene } = this.link;
    const { axis } = scene;
    if (!axis) return;
    this.changeView((view) => {
      view.stop = scene.end;
      this.past.hold(view.viewport(scene, axis), scene.frozen());
    });
  }

  /** @param {import("./cursor.js").Spot | null} spot */
  moveCursor(spot) {
    this.cursor = spot;
    this.#onChange(false);
  }

  /** Writes the view into the address. That also takes the token out, which is in a cookie by now. */
  writeAddress() {
    history.replaceState(null, "", location.pathname + this.view.fragment);
  }

  #followView() {
    this.past.follow(this.view.stop === null ? null : this.viewport);
  }

  #onPicture() {
    const live = this.link.scene;
    const hasRestarted = this.link.restarts !== this.#restarts;
    const hasGoneBack = live.status.time < this.#time;
    this.#restarts = this.link.restarts;
    this.#time = live.status.time ?? 0;
    if (hasRestarted || hasGoneBack) this.changeView((view) => view.goLive(live)); // the old times mean nothing now
    this.#followView();
    this.#onChange(false);
  }
}
