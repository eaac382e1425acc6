// The room for a card's captures. It lies over the other players, and never scrolls.
import { element } from "./table.js";

export const MOST_LISTED = 80;

const GAP = 8;
const LEAST_TABLE_HEIGHT = 72;

export class Tray {
  box = element("div.tray", { role: "group", ariaLabel: "Captures to choose from", hidden: true });

  constructor(table) {
    this.table = table;
    table.middle.before(this.box);
    this.close();
  }

  close() {
    this.box.hidden = true;
    this.box.replaceChildren();
    delete this.table.felt.dataset.tray;
    this.table.fitCards();
  }

  /** If it can, the table stays as it is. Otherwise it moves down, and at worst it is covered. */
  open(buttons) {
    this.close();
    const { box, table: { felt, middle } } = this;
    box.hidden = false;
    box.append(...(buttons.length ? buttons : [element("p", {}, "Too many to list. Pick up the cards that you want.")]));
    const zone = middle.getBoundingClientRect();
    const firstRow = middle.firstChild.getBoundingClientRect().top;
    if (this.#endsAbove(firstRow - GAP, "cards", "chips")) felt.dataset.tray = "clear";
    else if (this.#endsAbove(zone.bottom - LEAST_TABLE_HEIGHT - GAP, "chips", "small")) felt.dataset.tray = "pushing";
    else if (this.#endsAbove(zone.bottom, "chips", "small", "tiny")) felt.dataset.tray = "covering";
    else if (buttons.length) return this.open([]);
    middle.style.setProperty("--pushed", `${Math.max(0, this.#bottom - zone.top) + 2 * GAP}px`);
    this.table.fitCards();
  }

  get #bottom() {
    return this.box.getBoundingClientRect().top + this.box.scrollHeight;
  }

  /** Takes the first of these sizes at which it does. */
  #endsAbove(limit, ...sizes) {
    return sizes.some((size) => {
      this.box.dataset.size = size;
      return this.#bottom <= limit;
    });
  }
}
