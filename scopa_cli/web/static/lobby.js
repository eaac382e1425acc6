// Choosing a game: a new one to play or to watch, one from a file, or one that was kept.
import { Refusal, alertOf, persistently, post, report, request } from "./server.js";
import { byId, counted, element } from "./table.js";

const BEGIN = { play: "Deal", watch: "Watch", open: "Step through it" };

export function rulebookOf(chapters) {
  const paragraph = (text) => {
    const [, term, rest] = text.match(/^(\w[\w ]{2,10}:)( .*)/) ?? [];
    return term ? element("p", {}, element("b", {}, term), rest) : element("p", {}, text);
  };
  return chapters.flatMap(([heading, lines]) => [element("h3", {}, heading), ...lines.map(paragraph)]);
}

/** Offer these [value, title] pairs, and select `wanted` if it is among them. */
function offer(select, pairs, wanted = select.value) {
  select.replaceChildren(...pairs.map(([value, title]) => element("option", { value }, title)));
  if (pairs.some(([value]) => `${value}` === `${wanted}`)) select.value = wanted;
}

const seatingKey = ({ players, teams }) => JSON.stringify({ players, teams });

export class Lobby {
  #fields = byId("setup").elements;
  #records = [];

  constructor(menu) {
    const fields = this.#fields;
    this.menu = menu;
    const agents = menu.agents.map((name) => [name, name]);
    for (const select of [fields.player, fields.opponent, fields.partner]) offer(select, agents);
    offer(byId("adviser"), agents, menu.adviser);
    offer(fields.game, menu.games.map(({ name, title }) => [name, title]), menu.first.game);
    const lengths = menu.targets.map((points) => [points, `To ${points} points`]);
    offer(fields.target, [...lengths, ["", "One round"]], menu.first.target);
    this.#offerSeatings(seatingKey(menu.first));
    byId("setup").onchange = ({ target }) => this.#change(target);
    byId("setup").onsubmit = (event) => {
      event.preventDefault();
      this.#begin();
    };
  }

  enter({ takesFocus }) {
    this.#change(null);
    this.#list();
    if (takesFocus) byId("setup").querySelector("h2").focus();
  }

  get #game() {
    return this.menu.games.find(({ name }) => name === this.#fields.game.value);
  }

  get #rules() {
    const { game, seating, target } = this.#fields;
    return { game: game.value, ...JSON.parse(seating.value), target: Number(target.value) || null };
  }

  #offerSeatings(wanted) {
    offer(this.#fields.seating, this.#game.seatings.map((each) => [seatingKey(each), each.title]), wanted);
  }

  #change(field) {
    const fields = this.#fields;
    if (field) alertOf("");
    if (field === fields.file) this.#read(fields.file.files[0]).catch(report);
    if (field === fields.game) {
      this.#offerSeatings(null);
      if (this.menu.targets.includes(this.#game.target)) fields.target.value = this.#game.target;
    }
    const mode = fields.mode.value;
    const shown = [mode, mode === "play" && this.#rules.teams && "teams"];
    for (const label of document.querySelectorAll("[data-for]")) {
      label.hidden = !label.dataset.for.split(" ").some((each) => shown.includes(each));
    }
    byId("begin").textContent = BEGIN[mode];
    byId("begin").disabled = mode === "open" && !this.#records.length;
    this.#explain().catch(report);
  }

  async #explain() {
    const asked = this.#rules;
    const { rulebook } = await post("rules", asked);
    if (JSON.stringify(asked) !== JSON.stringify(this.#rules)) return;
    byId("rules-title").textContent = `How to play ${this.#game.title}`;
    byId("chosen-rules").replaceChildren(...rulebookOf(rulebook));
  }

  async #read(file) {
    this.#offerRecords([]);
    if (!file) return;
    if (file.size > this.menu.largestFile) {
      const limit = `${this.menu.largestFile / 1e6} MB`;
      throw new Refusal(`This file is over ${limit}. In a terminal, scopa replay takes any size.`, 413);
    }
    const { games, note } = JSON.parse(await request("files", { method: "POST", body: file }));
    if (file !== this.#fields.file.files[0]) return;
    this.#offerRecords(games);
    alertOf(note);
  }

  #offerRecords(games) {
    this.#records = games;
    offer(this.#fields.record, games.map(({ label }, at) => [at, `${at + 1}. ${label}`]), 0);
    this.#change(null);
  }

  async #begin() {
    const { mode, player, opponent, partner, record } = this.#fields;
    const table = { ...this.#rules, opponent: opponent.value };
    const choice = {
      play: { ...table, partner: partner.value },
      watch: { ...table, player: player.value },
      open: { record: this.#records[record.value]?.record },
    }[mode.value];
    // It stays disabled until the lobby is entered again, so a double click deals one game.
    byId("begin").disabled = true;
    try {
      location.hash = `game/${(await post("games", choice)).id}`;
    } catch (error) {
      byId("begin").disabled = false;
      report(error);
      this.#list();
    }
  }

  async #list() {
    const { games, ended, damaged } = await persistently("games");
    const rows = [...games.map((game) => this.#row(game)), ...damaged.map((text) => element("li.quiet", {}, text))];
    byId("games").replaceChildren(...rows);
    byId("kept").hidden = !rows.length;
    byId("download-all").hidden = !ended;
    byId("download-all").textContent = `Download the ${counted(ended, "game")} that you have finished`;
  }

  #row({ id, label, rules, time, isPlayed, isOver }) {
    const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const remove = async () => {
      if (isPlayed && !confirm(`Delete ${label} for good?`)) return;
      await request(`games/${id}`, { method: "DELETE" });
      await this.#list();
    };
    return element("li", {},
      element("a", { href: `#game/${id}` },
        element("b", {}, isPlayed && !isOver ? "Continue: " : "", label),
        element("small", {}, `${when} · ${rules}`)),
      element("button", { ariaLabel: `Delete ${label}`, onclick: () => remove().catch(report) }, "Delete"));
  }
}
