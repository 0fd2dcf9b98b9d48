// The link to the sensor, through any breaks: the live scene that its pictures make, and questions to it.

import { Connection } from "./connection.js";
import { Unpacker } from "./messages.js";
import { Scene } from "./scene.js";

/** @typedef {import("./connection.js").Packet} Packet */
/** @typedef {import("./messages.js").Message} Message */
/**
 * @typedef {object} Question
 * @property {string} name
 * @property {object} terms Its arguments.
 * @property {PacketJoiner} answer As far as it has come.
 * @property {(data: Uint8Array<ArrayBuffer>) => void} resolve
 */

const PICTURES = 0; // their stream
const BACKLOG = 1000; // old emissions, at most; more would keep a thin link from showing the new ones
const RETRY_MILLISECONDS = 500; // after a break
const REFUSED_MILLISECONDS = 3000; // after a refusal
const PROBE_MILLISECONDS = 3000; // for which `httpRefusal` waits
const DOWN = "The link to the sensor is down. Trying again…";

export class Link {
  scene = new Scene();
  isUp = false;
  problem = "Connecting…"; // why it is not up
  restarts = 0; // of the sensor
  #input;
  #onChange;
  #name = crypto.getRandomValues(new Uint32Array(4)).join("-"); // by which the sensor knows this viewer again
  #sensor = ""; // its name, which is new after a restart
  /** @type {Connection | null} */
  #connection = null;
  #retryTimer = 0;
  /** @type {Map<number, Question>} */
  #questions = new Map();
  #lastNumber = 0;

  /**
   * @param {number} input
   * @param {() => void} onChange Is called after each picture, and when the link breaks.
   */
  constructor(input, onChange) {
    this.#input = input;
    this.#onChange = onChange;
  }

  /** Bytes that came in the last second. */
  get byteRate() {
    return this.#connection?.byteRate ?? 0;
  }

  /** Connects, and does so again after each break. The sensor sends only what the scene lacks. */
  open() {
    this.close();
    const hello = {
      viewer: this.#name,
      input: this.#input,
      max_bit_rate: null,
      sensor: this.#sensor,
      cursor: this.scene.cursor,
      open: [...this.#questions.keys()],
      backlog: BACKLOG,
    };
    const unpacker = new Unpacker();
    const picture = new PacketJoiner();
    /** @param {Packet} packet */
    const onPacket = async (packet) => {
      if (packet.stream !== PICTURES) return this.#takeAnswer(packet);
      const data = picture.add(packet);
      const message = data && (await unpacker.unpack(data));
      if (message && !connection.isClosed) this.#show(message);
    };
    const connection = new Connection(hello, onPacket, (reason) => this.#mend(connection, reason));
    this.#connection = connection;
  }

  /** Says goodbye, so that the sensor does no more work for this page until `open`. */
  close() {
    clearTimeout(this.#retryTimer);
    this.#connection?.request("bye");
    this.#connection?.close();
    this.#connection = null;
    this.isUp = false;
  }

  /**
   * Waits for an answer, through any breaks. Throws the sensor's error, or the signal's reason.
   * @param {string} name
   * @param {object} terms
   * @param {AbortSignal} [signal]
   */
  async ask(name, terms, signal) {
    signal?.throwIfAborted();
    const number = ++this.#lastNumber;
    try {
      const data = await new Promise((resolve, reject) => {
        const question = { name, terms, answer: new PacketJoiner(), resolve };
        this.#questions.set(number, question);
        signal?.addEventListener("abort", () => reject(signal.reason));
        if (this.isUp) this.#send(number, question);
      });
      const answer = await new Unpacker().unpack(data);
      signal?.throwIfAborted();
      if (answer.error) throw new Error(answer.error);
      return answer;
    } finally {
      this.#questions.delete(number);
      this.#connection?.request("done", { number });
    }
  }

  /**
   * @param {number} number
   * @param {Question} question
   */
  #send(number, { name, terms, answer }) {
    this.#connection?.request("ask", { number, name, arguments: terms, from: answer.received });
  }

  /** @param {Packet} packet */
  #takeAnswer(packet) {
    const question = this.#questions.get(packet.stream);
    const data = question?.answer.add(packet);
    if (question && data) question.resolve(data);
  }

  /** @param {Message} picture */
  #show(picture) {
    if (!this.isUp) this.#greet(picture);
    this.scene.add(picture);
    this.#onChange();
  }

  /**
   * Takes up where the last connection ended.
   * @param {Message} greeting Its `open` has the numbers of the questions that the sensor still knows.
   */
  #greet({ sensor, open }) {
    if (this.#sensor && sensor !== this.#sensor) {
      this.scene = new Scene();
      this.restarts += 1;
    }
    this.#sensor = sensor;
    this.isUp = true;
    this.problem = "";
    for (const number of open) {
      // One that was given up since the hello was written could not be closed then.
      if (!this.#questions.has(number)) this.#connection?.request("done", { number });
    }
    for (const [number, question] of this.#questions) {
      if (!open.includes(number)) question.answer = new PacketJoiner(); // the answer is made anew, and may differ
      this.#send(number, question);
    }
  }

  /**
   * Says why a connection has ended, and tries again after a pause.
   * @param {Connection} ended
   * @param {string} reason The sensor's refusal or an error, or "" if the link broke.
   */
  async #mend(ended, reason) {
    const wasUp = this.isUp;
    this.isUp = false;
    const refusal = reason || (wasUp ? "" : await httpRefusal());
    if (this.#connection !== ended) return; // the link has been closed or opened meanwhile
    this.problem = refusal || DOWN;
    this.#retryTimer = setTimeout(() => this.open(), refusal ? REFUSED_MILLISECONDS : RETRY_MILLISECONDS);
    this.#onChange();
  }
}

/** Why the sensor turns this page away, or "". A browser does not tell a script why a WebSocket has failed. */
async function httpRefusal() {
  try {
    const response = await fetch("socket", { signal: AbortSignal.timeout(PROBE_MILLISECONDS) });
    return response.status === 403 ? await response.text() : "";
  } catch {
    return "";
  }
}

/** Joins the packets of a stream. */
class PacketJoiner {
  received = 0; // bytes of the present message
  #data = new Uint8Array();

  /**
   * @param {Packet} packet
   * @returns The message, if that was its last packet.
   */
  add({ place, length, part }) {
    if (place === 0) this.#data = new Uint8Array(length);
    this.#data.set(part, place);
    this.received = place + part.length;
    return this.received === length ? this.#data : null;
  }
}
