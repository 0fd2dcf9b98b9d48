// The colours of levels and traces. They are those of core/colours.py, and a test keeps them so.

/** @type {Record<string, {label: string, colour: string}>} From the lowest trace to the highest. */
export const TRACES = {
  live: { label: "Live", colour: "#ffffff" },
  average: { label: "Average", colour: "#ff9df2" },
  peak: { label: "Peak", colour: "#ff5c7a" },
  max_hold: { label: "Max hold", colour: "#ffb02e" },
};
export const PLOT = "#04050a";
export const GRID = "#aabee622";
export const MARKER = "#ffe14d";
export const EMISSION = "#78ffe1aa";
export const RIM = "#04050aaa";
export const SINGLE_SPECTRUM = 0.2; // its place among the density's colours; those below are for its fading away
export const TOP_SHADE = 255;

/**
 * @param {string} digits Colours as rrggbb, from the bottom of the scale to its top.
 * @param {number[]} stops Where each lies, from 0 to 1.
 * @returns A pixel of `ImageData` for each shade, and the same as a gradient for CSS.
 */
function colourMap(digits, stops) {
  const colours = digits.split(" ");
  const bytes = new Uint8ClampedArray(4 * (TOP_SHADE + 1)).fill(255);
  for (let shade = 0; shade <= TOP_SHADE; shade++) {
    for (let channel = 0; channel < 3; channel++) {
      const values = colours.map((colour) => Number.parseInt(colour.slice(2 * channel, 2 * channel + 2), 16));
      bytes[4 * shade + channel] = interpolated(shade / TOP_SHADE, stops, values);
    }
  }
  const gradient = `linear-gradient(to top, ${colours.map((colour, index) => `#${colour} ${100 * stops[index]}%`)})`;
  return { pixels: new Uint32Array(bytes.buffer), gradient };
}

export const DENSITY = colourMap(
  "04050a 1c1a6e 3a44d8 1a6fe0 0fa6c4 1fbf6b 9ad02c ffb020 ff4830 ffe0e0",
  [0, 0.1, 0.2, 0.38, 0.53, 0.66, 0.75, 0.82, 0.9, 1],
);
export const WATERFALL = colourMap(
  "04050a 0a1238 24308f 7a32a8 d23f7c fb8438 fdd44c ffffee",
  [0, 0.16, 0.3, 0.44, 0.58, 0.72, 0.86, 1],
);

/**
 * The value at `x` on straight lines between points. Beyond them it is that of the nearest.
 * @param {number} x
 * @param {number[]} xs Rising.
 * @param {number[]} ys
 */
export function interpolated(x, xs, ys) {
  const next = xs.findIndex((each) => each >= x);
  if (next === 0) return ys[0];
  if (next < 0) return ys[ys.length - 1];
  const share = (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
  return ys[next - 1] + share * (ys[next] - ys[next - 1]);
}
