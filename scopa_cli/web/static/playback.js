// A place in a game's frames, which runs on by itself or is moved by hand.
import { glide, pause, perform, stop } from "./motion.js";

export class Playback {
  frames = [];
  /** The game as it stands, after the last frame. A game that was played out has none. */
  now = null;
  cursor = 0;
  isRunning = false;
  #motion = null;

  /** `seat` is the person's, who reads each score sheet for as long as they like. */
  constructor(seat, onChange) {
    Object.assign(this, { seat, onChange });
  }

  get last() {
    return this.frames.length - (this.now ? 0 : 1);
  }

  get frame() {
    return this.frames[this.cursor] ?? this.now;
  }

  get isAtEnd() {
    return this.cursor === this.last && !this.#motion;
  }

  /** Take in what the server has sent, and go on to it if running. */
  update({ since, frames, now }) {
    const isNews = frames.length || since !== this.frames.length || JSON.stringify(now) !== JSON.stringify(this.now);
    this.frames = [...this.frames.slice(0, since), ...frames];
    this.now = now;
    if (!this.table || !isNews) return;
    if (this.cursor > this.last) this.go(this.last);
    else if (this.isRunning && !this.#motion) this.#run();
  }

  /** Show a frame at once. Only at the end of the game does it keep running. */
  go(cursor) {
    this.halt();
    this.cursor = Math.max(0, Math.min(cursor, this.last));
    this.isRunning = this.cursor === this.last;
    this.#settle();
  }

  /** Stay here, even where the next move is still to come. */
  hold(cursor = this.cursor) {
    this.go(cursor);
    this.isRunning = false;
    this.onChange();
  }

  run(from = this.cursor) {
    this.halt();
    const isNewDeal = from === 0 || (from > this.cursor && this.frame.score);
    this.cursor = from;
    this.isRunning = true;
    this.#run(isNewDeal);
  }

  halt() {
    this.#motion?.abort();
    this.#motion = null;
    if (this.table) stop(this.table);
  }

  /** The words that go with this place: what happens here, or else what has just happened. */
  tell() {
    const { frame, table } = this;
    const previous = this.frames[this.cursor - 1];
    table.tell(frame.text ? frame : previous && !previous.score ? previous : { text: [frame.opening] });
  }

  #settle() {
    this.table.show(this.frame);
    this.tell();
    this.onChange();
  }

  async #run(isNewDeal = false) {
    const { signal } = (this.#motion = new AbortController());
    this.onChange();
    try {
      if (isNewDeal) await this.#deal(signal);
      while (this.cursor < this.last && this.isRunning) await this.#advance(signal);
    } catch (error) {
      if (signal.aborted) return;
      throw error;
    }
    this.#motion = null;
    this.#settle();
  }

  async #advance(signal) {
    const { frame, table } = this;
    if (frame.score && this.seat !== null) {
      this.isRunning = false;
      return;
    }
    if (frame.score) {
      table.show(frame);
      await pause("score", signal);
    } else {
      const isOwn = this.seat !== null && frame.seat === this.seat;
      await perform(table, frame, this.frames[this.cursor + 1] ?? this.now, isOwn, signal);
    }
    signal.throwIfAborted();
    this.cursor += 1;
    this.onChange();
    if (frame.score) await this.#deal(signal);
  }

  async #deal(signal) {
    const { frame, table } = this;
    table.tell({ text: [frame.opening] });
    table.draw({ ...frame, hands: frame.hands.map(() => []), table: [], score: null });
    await glide(table, frame, signal);
  }
}
