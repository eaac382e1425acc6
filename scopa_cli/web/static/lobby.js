// Choosing a game: a new one to play or to watch, one from a file, or one that was saved.
import { Refusal, alertOf, downloadLink, get, persistently, post, report, request } from "./server.js";
import { byId, element } from "./table.js";

const BEGIN = { play: "Deal", watch: "Watch", open: "Step through it" };
const LISTED_AT_A_TIME = 50;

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
  #listed = LISTED_AT_A_TIME;
  /** What the person has picked. It holds in every game that allows it. */
  #wanted = {};

  constructor(choices) {
    const fields = this.#fields;
    this.choices = choices;
    const agents = choices.agents.map(({ name, title }) => [name, title]);
    for (const select of [fields.player, fields.opponent, fields.partner]) offer(select, agents);
    offer(byId("adviser"), agents, choices.adviser);
    offer(fields.game, choices.games.map(({ name, title }) => [name, title]), choices.first.game);
    const lengths = choices.targets.map((points) => [points, `To ${points} points`]);
    offer(fields.target, [...lengths, ["", "One round"]], choices.first.target);
    this.#offerSeatings(seatingKey(choices.first));
    if (fields.seating.selectedIndex) this.#wanted.seating = fields.seating.value;
    if (choices.first.target !== this.#usualTarget) this.#wanted.target = fields.target.value;
    byId("to-rules").onclick = () => {
      byId("rules-title").focus({ preventScroll: true });
      byId("rules-title").parentElement.scrollIntoView();
    };
    byId("older").onclick = () => {
      this.#listed += LISTED_AT_A_TIME;
      this.#list();
    };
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
    return this.choices.games.find(({ name }) => name === this.#fields.game.value);
  }

  get #usualTarget() {
    const { targets } = this.choices;
    return targets.includes(this.#game.target) ? this.#game.target : 11;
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
    if (field === fields.seating || field === fields.target) this.#wanted[field.name] = field.value;
    if (field === fields.game) {
      this.#offerSeatings(this.#wanted.seating ?? null);
      fields.target.value = this.#wanted.target ?? this.#usualTarget;
    }
    const described = [fields.player, fields.partner].includes(field) ? field : fields.opponent;
    const { name, about } = this.choices.agents[described.selectedIndex];
    byId("about").replaceChildren(element("b", {}, `${name}: `), about);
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
    const { rulebook } = await persistently(() => post("rules", asked));
    if (JSON.stringify(asked) !== JSON.stringify(this.#rules)) return;
    byId("rules-title").textContent = `How to play ${this.#game.title}`;
    byId("chosen-rules").replaceChildren(...rulebookOf(rulebook));
  }

  async #read(file) {
    this.#offerRecords([]);
    if (!file) return;
    if (file.size > this.choices.largestFile) {
      const limit = `${this.choices.largestFile / 1e6} MB`;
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
    byId("begin").textContent = "Getting ready…";
    try {
      location.hash = `game/${(await post("games", choice)).id}`;
    } catch (error) {
      this.#change(null);
      report(error);
      this.#list();
    }
  }

  async #list() {
    const { games, total, ended, damaged } = await persistently(() => get(`games?count=${this.#listed}`));
    const rows = [...games.map((game) => this.#row(game)), ...damaged.map((text) => element("li.quiet", {}, text))];
    byId("games").replaceChildren(...rows);
    byId("saved").hidden = !rows.length;
    byId("older").hidden = games.length === total;
    byId("older").textContent = `Show older games (${total - games.length} more)`;
    byId("download-all").href = downloadLink("records");
    byId("download-all").hidden = !ended;
    byId("download-all").textContent = `Download your finished games (${ended})`;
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
        element("b", {}, isPlayed && !isOver && element("span.waiting", {}, "Continue: "), label),
        element("small", {}, `${when} · ${rules}`)),
      element("button", { ariaLabel: `Delete ${label}`, onclick: () => remove().catch(report) }, "Delete"));
  }
}
