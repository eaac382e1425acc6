// One game on the screen: it follows the server, and ties the table to the controls around it.
import { Hand, cardsOf, signed } from "./hand.js";
import { Hints, busyWords } from "./hints.js";
import { once } from "./input.js";
import { rulebookOf } from "./lobby.js";
import { closeDrawer, isDrawerOpen, showPanel } from "./panel.js";
import { Playback } from "./playback.js";
import { alertOf, downloadLink, get, post, report } from "./server.js";
import { Table, byId, element } from "./table.js";

// While an agent thinks, the wait between questions doubles from the first to the longest.
const POLL_MS = { first: 20, longest: 400, idle: 1200 };

export class GameScreen {
  #isClosed = false;
  #isSending = false;
  #refreshing = Promise.resolve();
  #timer = null;
  #listed = 0;

  /** `isOpen` shows a game of the person's with all hands open, once it is over. */
  constructor(id, isOpen, deck) {
    Object.assign(this, { id, isOpen, deck, address: location.hash });
    this.refresh();
  }

  get isMyTurn() {
    return this.state.moves.length > 0 && this.playback.isAtEnd && !this.#isSending;
  }

  close() {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.playback?.halt();
    this.hints?.close();
    document.onkeydown = window.onresize = null;
  }

  useDeck(deck) {
    this.deck = deck;
    if (!this.playback) return;
    const { cursor, isRunning } = this.playback;
    this.#layTable();
    this.playback.go(cursor);
    if (isRunning && cursor < this.playback.last) this.playback.run();
    this.hints.reset();
  }

  /** Take the adviser's old words off the table and the list of moves, and show any new ones. */
  showAdvice() {
    this.playback.tell();
    this.#listMoves({ afresh: true });
    this.#annotate();
  }

  /** One request at a time, so that answers cannot overtake each other. */
  refresh(patience = POLL_MS.first) {
    return (this.#refreshing = this.#refreshing.then(async () => {
      clearTimeout(this.#timer);
      if (this.#isClosed) return;
      let delay = POLL_MS.idle;
      try {
        const known = `since=${this.playback?.frames.length ?? 0}&checksum=${this.state?.checksum ?? 0}`;
        const state = await get(`games/${this.id}?${known}${this.isOpen ? "&open" : ""}`);
        if (!this.#isClosed) this.#take(state);
        if (state.isThinking) delay = Math.min(patience, POLL_MS.longest);
      } catch (error) {
        if (!this.#isClosed) report(error);
      }
      this.#timer = setTimeout(() => this.refresh(2 * delay), delay);
    }));
  }

  async play(move) {
    if (!this.isMyTurn) return;
    this.#isSending = true;
    alertOf("");
    closeDrawer();
    this.#render();
    await post(`games/${this.id}/move`, { at: this.state.at, move: move.name }).catch(report);
    await this.refresh();
    this.#isSending = false;
    this.#render();
  }

  lookAt(cursor) {
    this.playback.go(cursor);
    closeDrawer();
  }

  /** The latest first. Unless the game is from a file, a move is listed once the table has shown it. */
  #listMoves({ afresh } = {}) {
    const { frames, cursor, frame } = this.playback;
    const isFromFile = this.state.seat === null && !this.state.isWatched;
    const shown = isFromFile ? frames.length : Math.max(this.#listed, cursor + !!frame.score);
    if (afresh) byId("moves").replaceChildren();
    for (let at = afresh ? 0 : this.#listed; at < Math.min(shown, frames.length); at++) {
      const { text, cheer, score, index } = frames[at];
      const mark = this.hints.marks.find((each) => each.index === index);
      byId("moves").prepend(
        element(score ? "button.row.ended" : "button.row", { onclick: () => this.lookAt(at) },
          element("span", {}, ...this.deck.sentence(text), cheer && element("b", {}, ` ${cheer}`)),
          mark && element("b.cost", { title: "What this move cost" }, signed(-mark.cost))),
      );
    }
    this.#listed = shown;
  }

  #take(state) {
    const isFirst = !this.state;
    if (state.trouble || this.state?.trouble) alertOf(state.trouble);
    this.state = state;
    this.playback ??= new Playback(state.seat, () => this.#render());
    // A server that could not save its last moves has come back without them.
    const isRewound = state.since < this.playback.frames.length;
    if (isRewound) {
      this.playback.halt();
      this.#listed = 0;
      byId("moves").replaceChildren();
    }
    this.playback.update(state);
    if (isRewound) this.playback.go(state.seat === null ? this.playback.cursor : this.playback.last);
    if (isFirst) this.#begin();
    this.#render();
  }

  #layTable() {
    this.playback.halt();
    this.table = this.playback.table = new Table(byId("felt"), this.deck, this.state.seating);
    this.hand = new Hand(this.table, (move) => this.play(move), () => this.#render());
  }

  #begin() {
    const { state, playback } = this;
    byId("game").hidden = false;
    byId("title").textContent = state.title;
    byId("rules").replaceChildren(...rulebookOf(state.rulebook));
    byId("download").href = downloadLink(`games/${this.id}/record`);
    for (const id of ["moves", "belief"]) byId(id).replaceChildren();
    showPanel(state.seat === null ? "moves" : "learn");
    closeDrawer();
    byId("uncover").textContent = this.isOpen ? "Hide their hands" : "Show all hands";
    this.hints = new Hints(this);
    this.#layTable();
    this.#connectControls();
    // After a reload, this tab goes on from what it had shown, be it a score sheet.
    const place = JSON.parse(sessionStorage.getItem(this.address));
    const isPlayed = state.seat !== null;
    const cursor = Math.min(place?.cursor ?? (isPlayed && state.at ? playback.last : 0), playback.last);
    const isFresh = isPlayed || state.isWatched;
    if (place?.isRunning ?? isFresh) playback.run(cursor);
    else if (isPlayed && !state.isOver && !playback.frames[cursor]?.score) playback.go(playback.last);
    else if (isPlayed) playback.go(cursor);
    else playback.hold(cursor);
  }

  #connectControls() {
    const { playback } = this;
    const actions = {
      back: () => playback.go(playback.cursor - 1),
      next: () => playback.go(playback.cursor + 1),
      run: () => this.#runOrPause(),
      rejoin: () => playback.go(playback.last),
      again: () => playback.run(this.#lastMove),
      hint: () => {
        showPanel("learn");
        this.hints.hint();
      },
      "give-up": () => this.#giveUp().catch(report),
      uncover: () => this.#uncover(),
    };
    for (const [id, action] of Object.entries(actions)) {
      byId(id).onclick = () => byId(id).ariaDisabled !== "true" && action();
    }
    byId("step").oninput = () => playback.go(byId("step").valueAsNumber);
    document.onkeydown = (event) => this.#obeyKey(event);
  }

  #runOrPause() {
    const { playback } = this;
    if (this.#hasEnded) playback.run(0);
    else if (playback.isRunning) playback.hold();
    else playback.run(playback.cursor + !!playback.frame.score);
  }

  /** The table may also be at the last frame because an agent still thinks. */
  get #hasEnded() {
    return this.playback.isAtEnd && this.state.isOver;
  }

  /** The first of the others' frames since the person's last move in this round. */
  get #lastMove() {
    const { frames, cursor } = this.playback;
    return frames.slice(0, cursor).findLastIndex((frame) => frame.score || frame.seat === this.state.seat) + 1;
  }

  #obeyKey(event) {
    const { key, target } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (target.matches("select, input:not([type=checkbox])") && key.startsWith("Arrow")) return;
    const turn = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const among = target.closest(".tray, .prompt") ? "#felt button:enabled" : target.closest(".cards") && "#felt [role=button]";
    const button = byId(turn ? (turn < 0 ? "back" : "next") : { h: "hint", l: "again" }[key.toLowerCase()]);
    if (key === "Escape" && byId("options").matches(":popover-open")) return;
    if (key === "Escape" && isDrawerOpen()) closeDrawer();
    else if (key === "Escape") this.hand.putBack();
    else if (turn && among) {
      const buttons = [...document.querySelectorAll(among)];
      buttons.at((buttons.indexOf(target) + turn) % buttons.length)?.focus();
    } else if (turn && this.isMyTurn) this.hand.focus();
    else if (button?.checkVisibility() && !target.matches("select")) button.click();
    else return;
    event.preventDefault();
  }

  async #giveUp() {
    if (!confirm("Give up this game? You can then review it and download it.")) return;
    await post(`games/${this.id}/give-up`, {});
    await this.refresh();
    this.playback.go(this.playback.last);
  }

  #uncover() {
    const address = `#game/${this.id}${this.isOpen ? "" : "/open"}`;
    const cursor = this.playback.isAtEnd && !this.isOpen ? 0 : this.playback.cursor;
    sessionStorage.setItem(address, JSON.stringify({ cursor, isRunning: false }));
    location.hash = address;
  }

  #render() {
    if (this.#isClosed) return;
    const { state, playback, isMyTurn } = this;
    const { cursor, isRunning, isAtEnd, frame } = playback;
    this.hints.follow();
    const isLive = state.seat !== null && !this.hints.isReviewing;
    const hasPlayedSince = playback.frames.slice(cursor + 1).some(({ seat }) => seat === state.seat);
    const isBetweenRounds = isLive && !hasPlayedSince && !isRunning && !!frame.score && !isAtEnd;
    const isLookingBack = isLive && (hasPlayedSince || !isRunning) && !isBetweenRounds;
    const shown = {
      stepper: !isLive || isLookingBack,
      rejoin: isLookingBack,
      again: isLive && !isLookingBack,
      hint: isLive && !isLookingBack,
      "give-up": isLive && !state.isOver,
      download: state.isOver && !isLive,
      uncover: this.isOpen || (state.seat !== null && !isLive),
    };
    for (const [id, isShown] of Object.entries(shown)) byId(id).hidden = !isShown;
    // Unlike `disabled`, this lets a button keep the focus.
    const hasLastMove = (isAtEnd || isBetweenRounds) && this.#lastMove < cursor;
    const idle = { back: !cursor, next: isAtEnd, hint: !isMyTurn, again: !hasLastMove };
    for (const [id, isIdle] of Object.entries(idle)) byId(id).ariaDisabled = isIdle;
    byId("run").textContent = this.#hasEnded ? "Replay" : isRunning ? "Pause" : "Play";
    Object.assign(byId("step"), { max: playback.last, value: cursor });
    this.#offerTurn();
    const status = this.#status(isLookingBack);
    if (byId("status").textContent !== status) byId("status").textContent = status;
    byId("status").classList.toggle("busy", isAtEnd && state.isThinking);
    this.#annotate();
    this.#addToSheet(isBetweenRounds);
    this.#listMoves();
    sessionStorage.setItem(this.address, JSON.stringify({ cursor, isRunning }));
  }

  #status(isLookingBack) {
    const { state, playback } = this;
    if (state.isThinking && playback.isAtEnd) return busyWords(state.seating.players[state.now.seat], state.isCompiling);
    if (this.isMyTurn) return this.hand.isChoosing ? "Pick a capture." : "Your turn: pick a card.";
    if (state.isOver && playback.isAtEnd) return "The game is over.";
    return isLookingBack ? "You are looking back." : "";
  }

  #offerTurn() {
    const isNew = this.isMyTurn && !byId("felt").querySelector(".near [role=button]");
    this.hand.offer(this.isMyTurn ? this.state.moves : []);
    if (isNew && this.#isFocusFree) this.hand.focus();
  }

  /** The focus follows the game, unless the person has put it on a control elsewhere. */
  get #isFocusFree() {
    const focused = document.activeElement;
    return focused === document.body || byId("felt").contains(focused) || !focused.checkVisibility();
  }

  /** At a costly move, show the better one. */
  #annotate() {
    const { table, playback, deck } = this;
    const mark = playback.isRunning ? null : this.hints.marks.find(({ index }) => index === playback.frame.index);
    table.mark("better", cardsOf(mark?.better));
    if (!mark || table.caption.querySelector(".verdict")) return;
    table.caption.append(element("span.verdict", {}, ...deck.sentence(mark.text)));
  }

  #addToSheet(isBetweenRounds) {
    const { table: { sheet }, playback, state } = this;
    const isFinal = playback.isAtEnd && state.seat !== null;
    if (sheet.hidden || sheet.querySelector("footer") || !(isBetweenRounds || isFinal)) return;
    const goOn = () => playback.run(playback.cursor + 1);
    const review = () => {
      showPanel("learn", { opensDrawer: true });
      byId("review").focus({ preventScroll: true });
    };
    const first = element("button.primary", { onclick: once(isFinal ? review : goOn) }, isFinal ? "See the review" : "Next round");
    sheet.append(element("footer", {}, first, isFinal && element("a.button", { href: "#" }, "New game")));
    if (this.#isFocusFree) first.focus({ preventScroll: true });
  }
}
