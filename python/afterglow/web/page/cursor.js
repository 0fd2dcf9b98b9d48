// The cursor: two lines through the pointer, and a note of what lies there.

import { byId, setText } from "./dom.js";

/** @typedef {{plot: HTMLElement, x: number, y: number}} Spot Its place is in shares of the plot. */

const NOTE_GAP = 14; // pixels between the pointer and the note

/**
 * @param {Spot} spot
 * @param {string} text
 */
export function showCursor({ plot, x, y }, text) {
  const box = plot.getBoundingClientRect();
  const left = box.left + x * box.width;
  const top = box.top + y * box.height;
  const note = byId("cursor-text");
  byId("cursor").hidden = false;
  setText(note, text);
  place(byId("cursor-upright"), { left, top: box.top, height: box.height });
  place(byId("cursor-level"), { left: box.left, top, width: box.width });
  // The note stays on the screen, and above a finger if there is room.
  const above = top - NOTE_GAP - note.offsetHeight;
  place(note, {
    left: Math.max(0, Math.min(left + NOTE_GAP, box.right - note.offsetWidth)),
    top: above < box.top ? top + NOTE_GAP : above,
  });
}

export function hideCursor() {
  byId("cursor").hidden = true;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, number>} pixels By the property of CSS.
 */
function place(element, pixels) {
  for (const [property, value] of Object.entries(pixels)) element.style.setProperty(property, `${Math.round(value)}px`);
}
