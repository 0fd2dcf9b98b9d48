// Turns the wheel, drags, pinches and taps on an element into zooming and panning.

/** @typedef {import("./cursor.js").Spot} Spot */
/** @typedef {"x" | "y"} Direction */
/**
 * Shows the part of the present view between two shares of the element, from its left or its top.
 * @typedef {(from: number, to: number) => void} Zoomer
 */
/**
 * @typedef {object} Handlers
 * @property {Zoomer} [x] For zooming and panning sideways.
 * @property {Zoomer} [y] The same, up and down.
 * @property {(spot: Spot) => void} [tap]
 * @property {(spot: Spot | null) => void} [point] Gets where the cursor is to be.
 */

const SLOP = 6; // pixels that a tap may move
const MIN_PINCH = 20; // pixels between two fingers, under which their distance says little
const PIXELS_PER_OCTAVE = 300; // of the wheel, to zoom by two
const PIXELS_PER_LINE = 33; // for a wheel that counts in lines

/**
 * The wheel zooms sideways if the element can, and with Shift up and down.
 * A drag or a pinch keeps to the direction in which it began.
 * @param {HTMLElement} element
 * @param {Handlers} handlers
 */
export function addGestures(element, handlers) {
  /** @type {Map<number, {x: number, y: number}>} Each pointer that is down, in pixels from the element's corner. */
  const pointers = new Map();
  /** @type {Direction | null} */
  let direction = null; // null while it may still be a tap

  /** @param {MouseEvent} event */
  function pointOf({ clientX, clientY }) {
    const { left, top } = element.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** @param {MouseEvent} event */
  function spotOf(event) {
    const { x, y } = pointOf(event);
    return { plot: element, x: x / element.clientWidth, y: y / element.clientHeight };
  }

  /** @param {{x: number, y: number}} one @param {{x: number, y: number}} other */
  function directionBetween(one, other) {
    return Math.abs(one.x - other.x) >= Math.abs(one.y - other.y) ? "x" : "y";
  }

  /**
   * Moves the view so that what was under each pointer stays under it.
   * @param {Direction} along
   * @param {number} before The pixel of the pointer that has moved.
   * @param {number} after
   * @param {number | undefined} other The pixel of a second one.
   */
  function follow(along, before, after, other) {
    const length = along === "x" ? element.clientWidth : element.clientHeight;
    if (other !== undefined && Math.min(Math.abs(before - other), Math.abs(after - other)) < MIN_PINCH) return;
    const factor = other === undefined ? 1 : Math.abs((before - other) / (after - other));
    const from = (before - factor * after) / length;
    handlers[along]?.(from, from + factor);
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    const [other] = pointers.values();
    pointers.set(event.pointerId, pointOf(event));
    direction = other ? directionBetween(other, pointOf(event)) : null;
  });

  element.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    const after = pointOf(event);
    if (!before) return handlers.point?.(spotOf(event));
    if (!direction && Math.hypot(after.x - before.x, after.y - before.y) < SLOP) return;
    direction ??= directionBetween(before, after);
    pointers.set(event.pointerId, after);
    const other = [...pointers.values()].find((pointer) => pointer !== after);
    handlers.point?.(null);
    follow(direction, before[direction], after[direction], other?.[direction]);
  });

  element.addEventListener("pointerup", (event) => {
    if (!pointers.delete(event.pointerId) || direction) return;
    handlers.tap?.(spotOf(event));
    handlers.point?.(spotOf(event));
  });

  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  element.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") handlers.point?.(null); // a finger's cursor stays, so that it can be read
  });

  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const isUpright = !handlers.x || (event.shiftKey && handlers.y);
      const along = isUpright ? "y" : "x";
      const delta = event.deltaY || (event.shiftKey ? event.deltaX : 0); // Shift turns some wheels sideways
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? delta : delta * PIXELS_PER_LINE;
      const factor = 2 ** (pixels / PIXELS_PER_OCTAVE);
      const place = spotOf(event)[along];
      if (delta) handlers[along]?.(place * (1 - factor), place + (1 - place) * factor);
    },
    { passive: false },
  );
}
