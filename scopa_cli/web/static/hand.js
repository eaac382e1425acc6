// Picking one of the moves that the server has offered: a card, and then one of its captures.
import { element } from "./table.js";

export const signed = (value) => `${value < -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

export class Hand {
  #moves = [];
  #card = null;
  #picks = [];
  #hint = null;
  #buttons = [];
  #tray = element("div.tray", { role: "group", ariaLabel: "Captures to choose from", hidden: true });

  constructor(table, onMove) {
    Object.assign(this, { table, onMove });
    table.voice.append(this.#tray);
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

  focus() {
    const [first] = this.table.felt.querySelectorAll(".near [role=button]");
    (this.#tray.querySelector("button") ?? first)?.focus({ preventScroll: true });
  }

  putBack() {
    if (!this.isChoosing) return;
    const card = this.#card;
    [this.#card, this.#picks] = [null, []];
    this.#draw();
    this.table.card(card).focus();
  }

  /** While the pointer or the keyboard is on `control`, these cards light up. */
  previewWith(control, cards) {
    const light = (lit) => this.table.mark("lit", this.#moves.length ? lit : []);
    control.onpointerenter = ({ pointerType }) => pointerType === "mouse" && light(cards);
    control.onfocus = () => control.matches(":focus-visible") && light(cards);
    control.onpointerleave = control.onblur = () => light([]);
    return control;
  }

  #movesOf(card) {
    return this.#moves.filter((move) => move.card === card);
  }

  get #captures() {
    return this.#movesOf(this.#card).filter(({ taken }) => this.#picks.every((pick) => taken.includes(pick)));
  }

  #choose(card, picks) {
    [this.#card, this.#picks] = [card, picks];
    if (this.#captures.length === 1) return this.onMove(this.#captures[0]);
    this.#draw();
    if (!picks.length) this.focus();
  }

  #draw() {
    const { table } = this;
    const focused = document.activeElement;
    const idle = new Set(this.#buttons);
    this.#buttons = [];
    for (const card of new Set(this.#moves.map((move) => move.card))) this.#drawHeld(card);
    const takable = [...new Set(this.#captures.flatMap(({ taken }) => taken))];
    for (const card of takable) this.#drawTakable(card);
    for (const each of idle) if (!this.#buttons.includes(each)) this.#release(each, each === focused);
    table.mark("lit", []);
    table.mark("chosen", [this.#card, ...this.#picks]);
    table.mark("takable", takable);
    table.mark("advised", this.#hint ? [this.#hint.preferred.card, ...this.#hint.preferred.taken] : []);
    table.felt.classList.toggle("choosing", this.isChoosing);
    this.#tray.hidden = !this.isChoosing;
    const cancel = element("button.cancel", { onclick: () => this.putBack() }, "Put it back");
    this.#tray.replaceChildren(...(this.isChoosing ? [...this.#captures.map(this.#option, this), cancel] : []));
  }

  #drawHeld(card) {
    const { names } = this.table.deck;
    const [first, ...more] = this.#movesOf(card);
    const taken = first.taken.map((each) => names[each]).join(" and ");
    const effect = more.length ? `has ${more.length + 1} captures` : taken ? `takes ${taken}` : "takes nothing";
    const value = this.#valueOf((move) => move.card === card);
    const label = [names[card], effect, value && `worth ${value}`].filter(Boolean).join(", ");
    const button = this.#press(card, label, () => this.#choose(card, []));
    button.dataset.value = value;
    this.previewWith(button, [first, ...more].flatMap((move) => move.taken));
  }

  #drawTakable(card) {
    const isPicked = this.#picks.includes(card);
    const picks = isPicked ? this.#picks.filter((pick) => pick !== card) : [...this.#picks, card];
    this.#press(card, `Take ${this.table.deck.names[card]}`, () => this.#choose(this.#card, picks)).ariaPressed = isPicked;
  }

  #option(move) {
    const { deck } = this.table;
    const value = this.#valueOf(({ name }) => name === move.name);
    const onclick = ({ detail }) => detail < 2 && this.onMove(move);
    const cards = deck.sentence(move.taken.flatMap((card) => [" + ", card]).slice(1));
    const button = element("button", { onclick }, "Take ", ...cards, value && element("small", {}, ` ${value}`));
    button.dataset.move = move.name;
    return this.previewWith(button, move.taken);
  }

  /** The hint's value of the best move that passes a test. */
  #valueOf(test) {
    const move = this.#hint?.moves.find(test);
    return move ? signed(move.value) : "";
  }

  #press(card, ariaLabel, action) {
    const button = Object.assign(this.table.card(card), { role: "button", tabIndex: 0, ariaLabel });
    // The second half of a double click may land on another card.
    button.onclick = ({ detail }) => detail < 2 && action();
    button.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      if (!event.repeat) action();
    };
    this.#buttons.push(button);
    return button;
  }

  #release(button, hasFocus) {
    if (hasFocus) this.table.felt.focus({ preventScroll: true });
    for (const name of ["role", "tabindex", "aria-label", "aria-pressed", "data-value"]) button.removeAttribute(name);
    button.onclick = button.onkeydown = button.onpointerenter = button.onfocus = null;
  }
}
