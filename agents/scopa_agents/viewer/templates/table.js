// Draws the frames of frames.py, for the report's viewer and for `scopa serve`. It knows no rules.
// Names and notes are other people's text, so they only ever go in as text nodes.

// From the nearest seat. In Italy the play goes anticlockwise.
const PLACES = { 2: ["near", "far"], 3: ["near", "right", "left"], 4: ["near", "right", "far", "left"] };
const CARDS_TO_A_LAYER = 5;
const CARD_SHAPE = 1.6;
const WORTH_A_ROW = 1.15;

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

/** Cards as large as fits, in rows of equal length. A further row must make them clearly larger. */
function fit(zone) {
  const style = getComputedStyle(zone);
  const [gap, largest] = [parseFloat(style.columnGap), parseFloat(style.getPropertyValue("--largest"))];
  const count = Math.max(zone.children.length, Number(zone.dataset.least));
  const { width, height } = zone.getBoundingClientRect();
  const layouts = [1, 2, 3, 4, 5].map((rows) => {
    const across = Math.ceil(count / rows);
    return { across, card: Math.floor(Math.min(largest, width / across - gap, ((height + gap) / rows - gap) / CARD_SHAPE)) };
  });
  const { across, card } = layouts.reduce((best, each) => (each.card > WORTH_A_ROW * best.card ? each : best));
  zone.style.setProperty("--card", `${card}px`);
  zone.style.paddingInline = `${Math.max(0, width - across * (card + gap)) / 2}px`;
}

export class Deck {
  constructor(data) {
    Object.assign(this, data);
  }

  /** A card's face, or for null a back. */
  picture(card) {
    const image = element("img", { src: this.faces[card] ?? this.back, alt: this.names[card] ?? "", draggable: false });
    return element("span.card", {}, image);
  }

  /** A picture that stands for the card itself. */
  card(card) {
    const made = this.picture(card);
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
  #fitted;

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
    felt.dataset.sides = seating.sides.length;
    felt.classList.toggle("long", handSize > 5);
    felt.classList.toggle("open", seating.isOpen);
    this.middle.dataset.least = 4;
    this.#fitted = [this.middle, this.seats[near].hand];
    const resizing = new ResizeObserver((changes) => changes.forEach(({ target }) => fit(target)));
    for (const zone of this.#fitted) resizing.observe(zone, { box: "border-box" });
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
    arrange(this.middle, frame.table.map((card) => this.card(card)));
    this.stock.replaceChildren(...this.#backs(Math.ceil(frame.stock / CARDS_TO_A_LAYER)));
    const parts = [this.seating.target && `Round ${frame.round}`, frame.stock && `${frame.stock} to deal`];
    this.round.replaceChildren(...parts.filter(Boolean).map((part) => element("span", {}, part)));
    this.sheet.hidden = !frame.score;
    this.sheet.replaceChildren(...(frame.score ? this.#scoreSheet(frame) : []));
    this.felt.classList.toggle("scored", !!frame.score);
    this.mark("marked", []);
    this.fitCards();
  }

  fitCards() {
    this.#fitted.forEach(fit);
  }

  /** Give a class to these cards, and take it from the others. */
  mark(className, cards) {
    for (const [card, each] of this.#cards) each.classList.toggle(className, cards.includes(card));
  }

  tell({ text = [], cheer, note }) {
    const more = [cheer && element("b.cheer", {}, ` ${cheer}`), note && element("span.why", {}, ` ${note}`)];
    this.caption.replaceChildren(...this.deck.sentence(text), ...more.filter(Boolean));
  }

  #backs(count, className) {
    const backs = Array.from({ length: count }, () => this.deck.card(null));
    backs.forEach((back, layer) => back.style.setProperty("--layer", layer));
    if (className) for (const back of backs) back.classList.add(className);
    return backs;
  }

  #addSeat(seat, place) {
    const { names, labels, sides, agents, handSize, target } = this.seating;
    const side = seat % sides.length;
    const hand = element(`div.cards.hand.${place === "near" ? "fitted" : "fanned"}`, { role: "group" });
    hand.dataset.least = Math.min(handSize, 5);
    const total = element("span.total", { hidden: !target });
    const who = element("span.who", {}, element("bdi.name", { title: names[seat] }, labels[seat]));
    if (agents?.[seat]) who.append(element("bdi.agent", {}, agents[seat]));
    who.classList.toggle("lengthy", labels[seat].length > 7);
    const dealer = element("span.dealer", {}, "dealer");
    const box = element(`div.seat.${place}`, {}, element("div.plate", {}, who, total, dealer), hand);
    // Partners share a pile, which lies with the first of them.
    if (!this.piles[side]) {
      this.piles[side] = { heap: element("span.heap"), tally: element("span.tally") };
      box.append(element("div.pile", {}, this.piles[side].heap, this.piles[side].tally));
    }
    this.seats[seat] = { box, hand, total, dealer, side, backs: this.#backs(handSize) };
  }

  #drawSeat(frame, seat, cards) {
    const { box, hand, total, dealer, side, backs } = this.seats[seat];
    const points = frame.sides[side].total;
    box.classList.toggle("moving", seat === frame.seat);
    dealer.hidden = seat !== frame.dealer;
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
    const term = ([card, value]) => element("span.term", {}, this.deck.picture(card), this.deck.chip(card), `${value}`);
    const prime = ({ terms, summary }) => [element("div.prime", {}, ...(terms.length ? terms.map(term) : [summary]))];
    const lines = score.lines.flatMap(({ category, amounts, points }) => [
      row("tr", category, points.map((each, side) => [element("span.amount", {}, amounts[side]), won(each)])),
      ...(category === "Primiera" ? [row("tr.primes", "best card of each suit", score.primes.map(prime))] : []),
    ]);
    const heads = sides.map((name) => element("th", { scope: "col", title: name }, element("bdi", {}, name)));
    const sums = [row("tr.sum", "This round", score.points.map((points) => [`${points}`]))];
    if (target) sums.push(row("tr.sum.game", `Game to ${target}`, standing.map(({ total }) => [`${total}`])));
    return [
      element("h2", {}, ...text),
      element("div.leaves", { tabIndex: 0 },
        element("table", {},
          element("thead", {}, element("tr", {}, element("td"), ...heads)),
          element("tbody", {}, ...lines, ...sums))),
      element("div.notes", {}, ...score.notes.map((note) => element("p", {}, note))),
    ];
  }
}

/** The frame with its card face up in the hand that plays it. */
export function withCardShown(frame) {
  if (frame.card === undefined || frame.hands[frame.seat].includes(frame.card)) return frame;
  return { ...frame, hands: frame.hands.with(frame.seat, frame.hands[frame.seat].with(-1, frame.card)) };
}
