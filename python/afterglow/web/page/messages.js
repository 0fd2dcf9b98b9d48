// Unpacks the sensor's messages. docs/contributing/protocol.md has their format.

/**
 * An array of a message, row after row.
 * @typedef {{values: Int8Array | Int16Array | Float32Array | Float64Array, rows: number, columns: number}} Table
 */
/** @typedef {Record<string, any>} Message */

const ARRAY_TYPES = { i1: Int8Array, i2: Int16Array, f4: Float32Array, f8: Float64Array };
const LENGTH_BYTES = 4;
// The words that Python writes for numbers that JSON lacks. Texts are matched too, so that they can be left alone.
const TEXT_OR_WORD = /"(?:[^"\\]|\\.)*"|Infinity|NaN/g;
/** @type {Record<string, string>} */
const NUMBERS = { Infinity: "1e999", NaN: "null" };

/** Unpacks the messages of one stream, in their order, since their headers are deflated as one. */
export class Unpacker {
  #inflater = new Inflater();

  /**
   * @param {Uint8Array<ArrayBuffer>} data
   * @returns {Promise<Message>} The header, with a `Table` in the place of each array.
   */
  async unpack(data) {
    const headerBytes = new DataView(data.buffer, data.byteOffset).getUint32(0, true);
    let place = LENGTH_BYTES + headerBytes; // of the next array
    const header = await this.#header(data.subarray(LENGTH_BYTES, place));
    const filling = [];
    for (const [holder, key] of placesOfArrays(header)) {
      const [type, shape, length] = holder[key].array;
      const table = emptyTable(type, shape);
      holder[key] = table;
      filling.push(fill(table, data.subarray(place, place + length)));
      place += length;
    }
    await Promise.all(filling);
    return header;
  }

  /**
   * Inflates a header until it parses. The shared stream does not say where one ends, but no beginning of a JSON
   * object is valid by itself.
   * @param {Uint8Array<ArrayBuffer>} deflated
   */
  async #header(deflated) {
    const decoder = new TextDecoder();
    let text = "";
    this.#inflater.write(deflated);
    for (;;) {
      text += decoder.decode(await this.#inflater.read(), { stream: true });
      try {
        return JSON.parse(text.replace(TEXT_OR_WORD, (found) => NUMBERS[found] ?? found));
      } catch {
        // More is to come.
      }
    }
  }
}

/** A stream of raw deflate. */
class Inflater {
  #stream = new DecompressionStream("deflate-raw");
  #writer = this.#stream.writable.getWriter();
  #reader = this.#stream.readable.getReader();

  /** @param {Uint8Array<ArrayBuffer>} deflated */
  write(deflated) {
    this.#writer.write(deflated).catch(() => undefined); // `read` throws the same error
  }

  /** @returns {Promise<Uint8Array>} The next piece. */
  async read() {
    const { value } = await this.#reader.read();
    if (!value) throw new Error("a message ends too soon");
    return value;
  }
}

/**
 * Each object or list that holds an array, and its key there, in the order of the header.
 * @param {Message} holder
 * @returns {Generator<[Message, string]>}
 */
function* placesOfArrays(holder) {
  for (const [key, value] of Object.entries(holder)) {
    if (value?.array) yield [holder, key];
    else if (value && typeof value === "object") yield* placesOfArrays(value);
  }
}

/**
 * @param {keyof ARRAY_TYPES} type
 * @param {number[]} shape
 * @returns {Table}
 */
function emptyTable(type, [rows, columns]) {
  return { values: new ARRAY_TYPES[type](rows * columns), rows, columns };
}

/**
 * Inflates an array. It travels as every number's first byte, then every second byte, and so on.
 * @param {Table} table
 * @param {Uint8Array<ArrayBuffer>} deflated
 */
async function fill({ values }, deflated) {
  if (!values.length) return;
  const planes = new Uint8Array(values.byteLength);
  const inflater = new Inflater();
  inflater.write(deflated);
  for (let place = 0; place < planes.length; ) {
    const piece = await inflater.read();
    planes.set(piece, place);
    place += piece.length;
  }
  const bytes = new Uint8Array(values.buffer);
  const size = values.BYTES_PER_ELEMENT;
  const count = values.length;
  for (let plane = 0; plane < size; plane++) {
    for (let index = 0; index < count; index++) bytes[index * size + plane] = planes[plane * count + index];
  }
}

/**
 * The codes for a table of steps from each column to the next.
 * @param {Table} steps
 */
export function summed({ values, rows, columns }) {
  const codes = new Int16Array(values);
  for (let row = 0; row < rows; row++) {
    for (let index = row * columns + 1; index < (row + 1) * columns; index++) codes[index] += codes[index - 1];
  }
  return codes;
}

/**
 * The codes after a table of changes, which may be null for none.
 * @param {Int16Array} before
 * @param {Table | null} changes
 */
export function changed(before, changes) {
  if (!changes) return before;
  const codes = new Int16Array(changes.values);
  for (let index = 0; index < codes.length; index++) codes[index] += before[index];
  return codes;
}
