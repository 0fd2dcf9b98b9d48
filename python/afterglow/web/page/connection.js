// One WebSocket to the sensor. It acknowledges packets, and notices when none come any more.

const VERSION = 1;
const HEAD_BYTES = 13; // of a packet: one for the version, and four each for its stream, place and length
const REFUSALS = 2 ** 32 - 1; // the stream that carries them
const ACK_MILLISECONDS = 30;
const SILENT_SECONDS = 3; // after which the link counts as broken
const FIRST_SECONDS = 10; // the same before any packet

/**
 * @typedef {object} Packet
 * @property {number} stream 0 for pictures, or the number of the question that it answers.
 * @property {number} place Of its part in the whole message, in bytes.
 * @property {number} length Of the whole message.
 * @property {Uint8Array} part
 */

export class Connection {
  byteRate = 0; // in the last second
  isClosed = false;
  #socket;
  #onEnd;
  #bytes = 0; // in this second
  #packets = 0; // that have been dealt with
  #secondsLeft = FIRST_SECONDS; // counted in ticks, so that a page that was held up does not blame the link
  #ticks = setInterval(() => this.#tick(), 1000);
  #ackTimer = 0;
  #work = Promise.resolve();

  /**
   * @param {object} hello The fields of the first request.
   * @param {(packet: Packet) => Promise<void>} onPacket Gets one packet at a time.
   * @param {(reason: string) => void} onEnd Gets the sensor's refusal or an error, or "" if the link broke.
   */
  constructor(hello, onPacket, onEnd) {
    const address = new URL("socket", location.href);
    address.protocol = location.protocol === "https:" ? "wss:" : "ws:";
    this.#onEnd = onEnd;
    this.#socket = new WebSocket(address);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.request("hello", hello);
    this.#socket.onclose = () => this.#enqueue(async () => this.#end(""));
    this.#socket.onmessage = ({ data }) => {
      this.#secondsLeft = SILENT_SECONDS;
      this.#bytes += data.byteLength;
      this.#enqueue(() => this.#receive(data, onPacket));
    };
  }

  /**
   * @param {string} kind
   * @param {object} [fields]
   */
  request(kind, fields) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ afterglow: VERSION, kind, ...fields }));
  }

  close() {
    this.isClosed = true;
    clearInterval(this.#ticks);
    clearTimeout(this.#ackTimer);
    this.#socket.close();
  }

  /**
   * Runs a step after all earlier ones, since unpacking is asynchronous and packets must keep their order.
   * @param {() => Promise<void>} step
   */
  #enqueue(step) {
    this.#work = this.#work
      .then(() => (this.isClosed ? undefined : step()))
      .catch((error) => this.#end(`A message from the sensor could not be read (${error}).`));
  }

  /**
   * A packet is acknowledged only once it is dealt with. So a slow phone gets less, as a thin link does.
   * @param {ArrayBuffer} data
   * @param {(packet: Packet) => Promise<void>} onPacket
   */
  async #receive(data, onPacket) {
    const head = new DataView(data);
    const stream = head.getUint32(1, true);
    const part = new Uint8Array(data, HEAD_BYTES);
    if (stream === REFUSALS) return this.#end(`The sensor refuses: ${new TextDecoder().decode(part)}.`);
    if (head.getUint8(0) !== VERSION) return this.#end("The sensor has been upgraded. Load the page again.");
    await onPacket({ stream, place: head.getUint32(5, true), length: head.getUint32(9, true), part });
    this.#packets += 1;
    this.#ackTimer ||= setTimeout(() => this.#acknowledge(), ACK_MILLISECONDS);
  }

  #acknowledge() {
    clearTimeout(this.#ackTimer);
    this.#ackTimer = 0;
    this.request("ack", { packets: this.#packets });
  }

  #tick() {
    this.byteRate = this.#bytes;
    this.#bytes = 0;
    this.#secondsLeft -= 1;
    if (this.#secondsLeft < 0) this.#end("");
    else this.#acknowledge();
  }

  /** @param {string} reason */
  #end(reason) {
    if (this.isClosed) return;
    this.close();
    this.#onEnd(reason);
  }
}
