// Picking one of the moves that the server has offered: a card, and then one of its captures.
import { isPress, once, usesKeys } from "./input.js";
import { element } from "./table.js";
import { MOST_LISTED, Tray } from "./tray.js";

// Not every phone counts its taps as a mouse counts clicks.
const DOUBLE_TAP_MS = 400;

export const signed = (value) => `${value < -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

export const cardsOf = (move) => (move ? [move.card, ...move.taken] : []);

export class Hand {
  #moves = [];
  /** The card that is raised, and those picked up from the table for it. */
  #card = null;
  #picks = [];
  #hint = null;
  #calledOffAt = -Infinity;
  #pressable = [];
  #tray;
  #prompt = element("div.prompt");

  constructor(table, onMove, onChoosing) {
    Object.assign(this, { table, onMove, onChoosing });
    this.#tray = new Tray(table);
    table.voice.append(this.#prompt);
    // A click on the felt, or on any card that is not part of the choice, calls it off.
    table.felt.onclick = once(() => {
      if (this.isChoosing) this.#calledOffAt = performance.now();
      this.putBack();
    });
    window.onresize = () => this.#draw();
  }

  get isChoosing() {
    return this.#card !== null;
  }

  /** No moves make the cards idle. The same list again changes nothing. */
  offer(moves) {
    if (moves.map(({ name }) => name).join() === this.#moves.map(({ name }) => name).join()) return;
    [this.#moves, this.#card, this.#picks, this.#hint] = [moves, null, [], null];
    this.#draw();
  }

  advise(hint) {
    this.#hint = hint;
    this.#draw();
  }

  /** On the first capture, or else the first card. */
  focus() {
    this.table.felt.querySelector(".tray :enabled, .cards [role=button]")?.focus({ preventScroll: true });
  }

  putBack() {
    if (!this.isChoosing) return;
    const card = this.#card;
    [this.#card, this.#picks] = [null, []];
    this.#draw();
    this.table.card(card).focus({ preventScroll: true });
    this.onChoosing();
  }

  /** While the pointer or the keyboard is on `control`, these cards light up. */
  previewWith(control, cards) {
    const light = (lit) => this.table.mark("lit", this.#moves.length ? lit : []);
    control.onpointerenter = ({ pointerType }) => pointerType === "mouse" && light(cards);
    control.onfocus = () => usesKeys() && light(cards);
    control.onpointerleave = control.onblur = () => light([]);
    return control;
  }

  #movesOf(card) {
    return this.#moves.filter((move) => move.card === card);
  }

  /** The raised card's, less those that the picks rule out. */
  get #captures() {
    return this.#movesOf(this.#card).filter(({ taken }) => this.#picks.every((pick) => taken.includes(pick)));
  }

  #raise(card) {
    const moves = this.#movesOf(card);
    if (moves.length === 1) return performance.now() - this.#calledOffAt > DOUBLE_TAP_MS && this.onMove(moves[0]);
    this.#card = card;
    this.#draw();
    this.focus();
    this.onChoosing();
  }

  /** As at a real table, a capture is made once each of its cards has been picked up. */
  #pick(card) {
    this.#picks = this.#picks.includes(card) ? this.#picks.filter((pick) => pick !== card) : [...this.#picks, card];
    const whole = this.#captures.find(({ taken }) => taken.length === this.#picks.length);
    if (whole) this.onMove(whole);
    else this.#draw();
  }

  #draw() {
    const { table } = this;
    const before = this.#pressable.splice(0);
    const held = this.isChoosing ? [this.#card] : this.#moves.map(({ card }) => card);
    const takable = this.#captures.flatMap(({ taken }) => taken);
    for (const card of new Set(held)) this.#drawHeld(card);
    for (const card of new Set(takable)) this.#drawTakable(card);
    for (const each of before) if (!this.#pressable.includes(each)) this.#release(each);
    table.mark("lit", []);
    table.mark("chosen", [this.#card, ...this.#picks]);
    table.mark("takable", takable);
    table.mark("advised", held.includes(this.#hint?.preferred.card) ? cardsOf(this.#hint.preferred) : []);
    this.#drawChoice();
  }

  /** A capture that is ruled out keeps its place, so that nothing moves under a finger. */
  #drawChoice() {
    const hadFocus = document.activeElement.matches(".tray *, .prompt *");
    this.#prompt.replaceChildren();
    if (!this.isChoosing) return this.#tray.close();
    const [all, open] = [this.#movesOf(this.#card), this.#captures];
    const words = this.table.deck.sentence(this.#wordsFor(this.#card));
    this.#prompt.append(element("span", {}, ...words), element("button", {}, "Put it back"));
    this.#tray.open(all.length > MOST_LISTED ? [] : all.map((move) => this.#option(move, !open.includes(move))));
    if (hadFocus) this.focus();
  }

  #wordsFor(card) {
    const moves = this.#movesOf(card);
    return moves.length > 1 ? [card, ` has ${moves.length} captures`] : moves[0].text;
  }

  #drawHeld(card) {
    const moves = this.#movesOf(card);
    const value = this.#valueOf(moves);
    const button = this.isChoosing
      ? this.#press(card, this.#label(["put back ", card]), () => this.putBack())
      : this.#press(card, this.#label(this.#wordsFor(card), value), () => this.#raise(card));
    button.dataset.value = value;
    this.previewWith(button, this.isChoosing ? [] : moves.flatMap(({ taken }) => taken));
  }

  #drawTakable(card) {
    this.#press(card, this.#label(["pick up ", card]), () => this.#pick(card)).ariaPressed = this.#picks.includes(card);
  }

  #option(move, disabled) {
    const { deck } = this.table;
    const value = this.#valueOf([move]);
    const cards = move.taken.flatMap((card) => [deck.picture(card), deck.chip(card)]);
    const button = element("button", { ariaLabel: this.#label(move.text, value), disabled },
      ...cards, value ? element("small", {}, value) : null);
    button.classList.toggle("preferred", move.name === this.#hint?.preferred.name);
    button.dataset.move = move.name;
    this.#onClick(button, () => this.onMove(move));
    return this.previewWith(button, move.taken);
  }

  /** A sentence as it is read out. */
  #label(pieces, value) {
    const words = pieces.map((piece) => (typeof piece === "number" ? this.table.deck.names[piece] : piece));
    return words.join("") + (value ? `, worth ${value}` : "");
  }

  /** The hint's value of the best of these moves. */
  #valueOf(moves) {
    const best = this.#hint?.moves.find(({ name }) => moves.some((move) => move.name === name));
    return best ? signed(best.value) : "";
  }

  #onClick(control, action) {
    control.onclick = (event) => {
      event.stopPropagation();
      once(action)(event);
    };
  }

  #press(card, ariaLabel, action) {
    const button = Object.assign(this.table.card(card), { role: "button", tabIndex: 0, ariaLabel });
    this.#onClick(button, action);
    button.onkeydown = (event) => {
      if (!isPress(event)) return;
      event.preventDefault();
      action();
    };
    this.#pressable.push(button);
    return button;
  }

  #release(button) {
    if (button === document.activeElement) this.table.felt.focus({ preventScroll: true });
    for (const name of ["role", "tabindex", "aria-label", "aria-pressed", "data-value"]) button.removeAttribute(name);
    button.onclick = button.onkeydown = button.onpointerenter = button.onfocus = null;
  }
}
