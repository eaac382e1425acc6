// The panel in which the adviser speaks: a hint, its belief about the hidden hands, and the review.
import { cardsOf, signed } from "./hand.js";
import { once } from "./input.js";
import { Refusal, persistently, post, sleep } from "./server.js";
import { byId, counted, element } from "./table.js";

export const busyWords = (name, isCompiling) => `${name} is ${isCompiling ? "compiling, just this once" : "thinking"}…`;

const PLACES = { hint: "values", belief: "belief", review: "verdicts" };

const quiet = (...text) => element("p.quiet", {}, ...text);
const percent = (chance) => Math.round(100 * chance);

export class Hints {
  /** The review's costly moves. */
  marks = [];
  /** By kind, the hint that is shown or awaited. */
  #asked = {};
  #situation = null;

  constructor(screen) {
    this.screen = screen;
    byId("adviser").onchange = () => this.reset();
    byId("believing").onchange = () => this.#believe().then(() => byId("belief").firstChild?.scrollIntoView({ block: "nearest" }));
  }

  get #adviser() {
    return byId("adviser").value;
  }

  get isReviewing() {
    return this.#situation === "over";
  }

  reset() {
    this.screen.hand.advise(null);
    this.follow({ afresh: true });
    this.screen.showAdvice();
  }

  close() {
    this.#asked = {};
  }

  /** Keep up with the game. A hint lasts as long as the turn, or the ending, that it is about. */
  follow({ afresh } = {}) {
    const { state, isMyTurn, playback } = this.screen;
    // An ending is not given away while the table is still on its way there.
    const isOver = state.isOver && (this.isReviewing || playback.isAtEnd || state.seat === null);
    const situation = isOver ? "over" : isMyTurn ? `turn ${state.checksum}` : "waiting";
    if (situation === this.#situation && !afresh) return;
    [this.#situation, this.#asked, this.marks] = [situation, {}, []];
    byId("advice").hidden = isOver || state.seat === null;
    byId("review").hidden = !byId("advice").hidden;
    byId("values").replaceChildren(quiet("On your turn, ask for a hint. The adviser sees only what you see."));
    if (afresh) byId("belief").replaceChildren();
    byId("verdicts").replaceChildren(quiet("A review comes once the game is over."));
    if (!isOver) this.#believe();
    else if (state.seat !== null || this.screen.isOpen) this.#review();
    else byId("verdicts").replaceChildren(element("button", { onclick: () => this.#review() }, "Review the game"));
  }

  async hint() {
    const hint = await this.#ask("hint", () => this.hint());
    if (!hint) return;
    const { deck, hand, table } = this.screen;
    const values = hint.moves.map(({ value }) => value);
    const [lowest, highest] = [Math.min(...values), Math.max(...values)];
    const row = (move) => {
      const bar = element("i.bar-of-value");
      bar.style.width = `${100 - (92 * (highest - move.value)) / Math.max(highest - lowest, 1)}%`;
      const onclick = once(() => this.screen.play(move));
      const words = element("span", {}, ...deck.sentence(move.text));
      const button = element("button.row", { onclick }, words, element("b", {}, signed(move.value)), bar);
      button.classList.toggle("preferred", move.name === hint.preferred.name);
      return hand.previewWith(button, cardsOf(move));
    };
    const valuer = hint.valuedBy ? `${this.#adviser} has no values, so ${hint.valuedBy} gives them: the` : "The";
    const about = quiet(`${valuer} lead in points that your side can expect from this round.`);
    byId("values").replaceChildren(...hint.moves.map(row), about);
    table.tell({ text: [this.#adviser, " would ", ...hint.preferred.text] });
    hand.advise(hint);
  }

  /** Null if the hint has failed, or is no longer wanted. */
  async #ask(kind, again) {
    const { id, state, table } = this.screen;
    const [asking, place] = [(this.#asked[kind] = {}), byId(PLACES[kind])];
    const isWanted = () => this.#asked[kind] === asking;
    const say = (text) => {
      if (place.textContent === text) return;
      place.replaceChildren(quiet(text));
      if (kind === "hint") table.tell({ text: [text] });
    };
    const body = { adviser: this.#adviser, at: state.at };
    try {
      for (;;) {
        const { hint, isCompiling } = await persistently(() => isWanted() && post(`games/${id}/hints/${kind}`, body));
        if (!isWanted()) return null;
        if (hint) return hint;
        say(busyWords(this.#adviser, isCompiling));
        await sleep(100);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (!isWanted()) return null;
      say(`No answer from ${this.#adviser}: ${error.message}`);
      place.append(element("button", { onclick: again }, "Try again"));
      return null;
    }
  }

  async #believe() {
    const place = byId("belief");
    place.hidden = !byId("believing").checked;
    place.inert = true;
    if (place.hidden || !this.screen.isMyTurn) return;
    const belief = await this.#ask("belief", () => this.#believe());
    place.inert = !this.screen.isMyTurn;
    if (!belief) return;
    const hands = belief.hands.map((hand) => this.#chances(hand, belief));
    place.replaceChildren(...hands, quiet(hands.length ? belief.about : "The others hold no cards just now."));
  }

  #chances({ seat, chances, likeliest }, belief) {
    const { deck, state } = this.screen;
    const all = Object.values(chances);
    // Even odds stay cool, so that no colour is made of noise.
    const highest = Math.max(...all, Math.min(1, (2 * all.reduce((sum, each) => sum + each)) / all.length));
    const ranks = deck.ranks.slice(0, belief.ranks);
    const cell = (card) => {
      if (!(card in chances)) return element("td.seen", { title: `${deck.names[card]}: not hidden` });
      const made = element("td", { title: `${deck.names[card]}: ${percent(chances[card])}%` }, `${percent(chances[card])}`);
      made.style.setProperty("--heat", (chances[card] / highest) ** 2);
      return made;
    };
    const row = (src, suit) =>
      element("tr", {},
        element("th", { scope: "row" }, element("img", { src, alt: deck.suits[suit] })),
        ...ranks.map((_, rank) => cell(10 * suit + rank)));
    const chips = likeliest.flatMap((card) => [" ", card]);
    return element("table.chances", {},
      element("caption", {}, ...deck.sentence([state.seating.names[seat], ...(chips.length ? [": likeliest", ...chips] : [])])),
      element("tr", {}, element("th", { scope: "col" }, "%"), ...ranks.map((rank) => element("th", { scope: "col" }, rank))),
      ...deck.signs.slice(0, belief.suits).map(row));
  }

  async #review() {
    byId("verdicts").replaceChildren(quiet(busyWords(this.#adviser)));
    const review = await this.#ask("review", () => this.#review());
    if (!review) return;
    const { deck, state, playback } = this.screen;
    this.marks = review.marks;
    const row = ({ index, seat, cost, played, better }) => {
      const at = playback.frames.findIndex((frame) => frame.index === index);
      const who = state.seat === null ? `, ${state.seating.names[seat]}` : "";
      return element("button.row.mark", { onclick: () => this.screen.lookAt(at) },
        element("small", {}, `Round ${playback.frames[at].round}, move ${index + 1}${who}`),
        element("b", {}, signed(-cost)),
        element("span", {}, ...deck.sentence(["Chose to ", ...played.text])),
        element("span.better", {}, ...deck.sentence(["Better: ", ...better.text])));
    };
    const whose = state.seat === null ? "its player" : "you";
    byId("verdicts").replaceChildren(
      element("p", {}, `${this.#adviser} agrees with ${review.agreed} of ${counted(review.choices, "choice")}.`),
      ...(review.marks.length ? review.marks.map(row) : [element("p", {}, "No move was clearly a mistake.")]),
      quiet(`Each is judged from what ${whose} could see. A cost is an estimate, in points of that round, and a move is marked only if its cost is beyond the noise of the search.`),
    );
    this.screen.showAdvice();
  }
}
