// Draws the frames of frames.py, for the report's viewer and for `scopa serve`. It knows no rules.
// Names and notes are other people's text, so they only ever go in as text nodes.

// From the nearest seat. In Italy the play goes anticlockwise.
const PLACES = { 2: ["near", "far"], 3: ["near", "right", "left"], 4: ["near", "right", "far", "left"] };
const CARDS_TO_A_LAYER = 5;

export const byId = (id) => document.getElementById(id);
export const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

/** `element("p.quiet", { title }, "text", child)`. Children that are null or false are left out. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length) made.classList.add(...classes);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

/** As `replaceChildren`, but children that stay are not touched, and so keep the focus. */
function arrange(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, at) => {
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
  });
}

/** Tells the style sheet how many cards a row would hold, with one row to four. */
function fit(zone, count) {
  for (const rows of [1, 2, 3, 4]) zone.style.setProperty(`--in-${rows}`, Math.ceil(count / rows));
}

export class Deck {
  constructor(data) {
    Object.assign(this, data);
  }

  /** A card's face, or for null a back. */
  card(card) {
    const name = this.names[card] ?? "";
    const picture = element("img", { src: this.faces[card] ?? this.back, alt: name, draggable: false });
    const made = element("span.card", {}, picture);
    if (card !== null) made.dataset.card = card;
    return made;
  }

  /** A card within a line of text. */
  chip(card) {
    const name = this.names[card];
    const sign = element("img", { src: this.signs[Math.floor(card / 10)], alt: "" });
    return element("span.chip", { role: "img", ariaLabel: name, title: name }, this.ranks[card], sign);
  }

  sentence(pieces) {
    return pieces.map((piece) => (typeof piece === "number" ? this.chip(piece) : element("bdi", {}, piece)));
  }
}

export class Table {
  #cards = new Map();

  constructor(felt, deck, seating) {
    Object.assign(this, { felt, deck, seating });
    const { names, near, handSize } = seating;
    const around = names.map((_, turn) => (near + turn) % names.length);
    this.seats = [];
    this.piles = [];
    around.forEach((seat, turn) => this.#addSeat(seat, PLACES[names.length][turn]));
    this.stock = element("span.heap");
    this.round = element("span.round");
    this.middle = element("div.cards.fitted", { id: "table", role: "group", ariaLabel: "On the table" });
    this.caption = element("p", { id: "text", ariaLive: "polite", ariaAtomic: "true" });
    this.voice = element("div.voice", {}, this.caption);
    this.sheet = element("section.sheet", { hidden: true, ariaLabel: "Score sheet" });
    const [own, ...others] = around.map((seat) => this.seats[seat].box);
    const dealing = element("div.dealing", {}, this.stock, this.round);
    felt.replaceChildren(dealing, ...others, this.middle, this.voice, own, this.sheet);
    felt.dataset.players = names.length;
    felt.classList.toggle("long", handSize > 5);
    felt.classList.toggle("open", seating.isOpen);
  }

  /** Each face has one element, which moves from zone to zone. */
  card(card) {
    if (!this.#cards.has(card)) this.#cards.set(card, this.deck.card(card));
    return this.#cards.get(card);
  }

  /** The position, with the cards of what happens in it marked, and that told in words. */
  show(frame) {
    this.draw(withCardShown(frame));
    this.mark("marked", [frame.card, ...(frame.capture?.cards ?? [])]);
    this.tell(frame);
  }

  draw(frame) {
    frame.hands.forEach((hand, seat) => this.#drawSeat(frame, seat, hand));
    frame.sides.forEach((standing, side) => this.#drawPile(standing, this.piles[side]));
    fit(this.middle, Math.max(frame.table.length, 4));
    arrange(this.middle, frame.table.map((card) => this.card(card)));
    this.stock.replaceChildren(...this.#backs(Math.ceil(frame.stock / CARDS_TO_A_LAYER)));
    const parts = [this.seating.target && `Round ${frame.round}`, frame.stock && `${frame.stock} to deal`];
    this.round.replaceChildren(...parts.filter(Boolean).map((part) => element("span", {}, part)));
    this.sheet.hidden = !frame.score;
    this.sheet.replaceChildren(...(frame.score ? this.#scoreSheet(frame) : []));
    this.felt.classList.toggle("scored", !!frame.score);
    this.mark("marked", []);
  }

  /** Give a class to these cards, and take it from the others. */
  mark(className, cards) {
    for (const [card, each] of this.#cards) each.classList.toggle(className, cards.includes(card));
  }

  tell({ text = [], cheer }) {
    this.caption.replaceChildren(...this.deck.sentence(text), cheer ? element("b.cheer", {}, ` ${cheer}`) : "");
  }

  #backs(count, className) {
    const backs = Array.from({ length: count }, () => this.deck.card(null));
    backs.forEach((back, layer) => back.style.setProperty("--layer", layer));
    if (className) for (const back of backs) back.classList.add(className);
    return backs;
  }

  #addSeat(seat, place) {
    const { names, sides, players, handSize, target } = this.seating;
    const side = seat % sides.length;
    const hand = element(`div.cards.hand.${place === "near" ? "fitted" : "fanned"}`, { role: "group" });
    fit(hand, handSize);
    const total = element("span.total", { hidden: !target });
    const isNamed = !players || names[seat].startsWith(players[seat]);
    const who = element("span.who", {}, element("bdi.name", { title: names[seat] }, names[seat]));
    if (!isNamed) who.append(element("bdi.agent", { title: players[seat] }, players[seat]));
    const box = element(`div.seat.${place}`, {}, element("div.plate", {}, who, total), hand);
    box.dataset.side = side;
    // Partners share a pile, which lies with the first of them.
    if (!this.piles[side]) {
      this.piles[side] = { heap: element("span.heap"), tally: element("span.tally") };
      box.append(element("div.pile", {}, this.piles[side].heap, this.piles[side].tally));
    }
    this.seats[seat] = { box, hand, total, side, backs: this.#backs(handSize) };
  }

  #drawSeat(frame, seat, cards) {
    const { box, hand, total, side, backs } = this.seats[seat];
    const points = frame.sides[side].total;
    box.classList.toggle("moving", seat === frame.seat);
    hand.ariaLabel = `${this.seating.names[seat]}, ${counted(cards.length, "card")} in hand`;
    total.replaceChildren(`${points}`, element("small", {}, `/${this.seating.target}`));
    total.title = `${counted(points, "point")} in a game to ${this.seating.target}`;
    arrange(hand, cards.map((card, at) => (card === null ? backs[at] : this.card(card))));
  }

  /** As at a real table, a card lies crosswise for each scopa. */
  #drawPile({ pile, scope, tally: parts }, { heap, tally }) {
    const layers = Math.ceil(pile / CARDS_TO_A_LAYER);
    heap.replaceChildren(...this.#backs(Math.min(scope, 4), "crosswise"), ...this.#backs(layers));
    tally.replaceChildren(...parts.map((part) => element("span", {}, part)));
  }

  #scoreSheet({ score, sides: standing, text }) {
    const { sides, target } = this.seating;
    const row = (selector, title, cells) =>
      element(selector, {}, element("th", { scope: "row" }, title), ...cells.map((cell) => element("td", {}, ...cell)));
    const won = (points) => element(points ? "b.won" : "b", {}, points ? `+${points}` : "–");
    const lines = score.lines.map(({ category, amounts, points }) =>
      row("tr", category, points.map((each, side) => [element("span.amount", {}, amounts[side]), won(each)])),
    );
    const heads = sides.map((name) => element("th", { scope: "col", title: name }, element("bdi", {}, name)));
    const sums = [row("tr.sum", "This round", score.points.map((points) => [`${points}`]))];
    if (target) sums.push(row("tr.sum.game", `Game to ${target}`, standing.map(({ total }) => [`${total}`])));
    const term = ([card, value]) => element("span.term", {}, this.deck.card(card), `${value || ""}`);
    const primes = score.primes.map(({ terms, summary }, side) =>
      element("div.prime", {}, element("bdi", {}, sides[side]), element("div", {}, ...terms.map(term), element("b", {}, summary))),
    );
    return [
      element("h2", {}, ...text),
      element("div.leaves", { tabIndex: 0 },
        element("table", {},
          element("thead", {}, element("tr", {}, element("td"), ...heads)),
          element("tbody", {}, ...lines, ...sums)),
        element("div.primes", {}, element("h3", {}, score.primesTitle), ...primes)),
    ];
  }
}

/** The frame with its card face up in the hand that plays it. */
export function withCardShown(frame) {
  if (frame.card === undefined || frame.hands[frame.seat].includes(frame.card)) return frame;
  return { ...frame, hands: frame.hands.with(frame.seat, frame.hands[frame.seat].with(-1, frame.card)) };
}
