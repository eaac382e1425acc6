// Moving cards from one frame to the next. With reduced motion they jump, and the pauses remain.
import { sleep } from "./server.js";
import { byId, element, withCardShown } from "./table.js";

const MILLISECONDS = { before: 550, flight: 480, look: 900, deal: 70, cheer: 1700, score: 5000 };
const EASING = "cubic-bezier(0.3, 0.1, 0.2, 1)";
const SPARKS = 18;

const lasting = (what) => MILLISECONDS[what] * byId("pace").value;
const mayMove = () => lasting("flight") > 0 && !matchMedia("(prefers-reduced-motion: reduce)").matches;
const boxOf = (card) => card.firstChild.getBoundingClientRect();
const cardsInPlay = (table) => [...table.felt.querySelectorAll(".cards .card")];

export async function pause(what, signal) {
  if (lasting(what)) await sleep(lasting(what));
  signal.throwIfAborted();
}

/** The transform that puts something which is at `here` at `there`. */
function shift(here, there) {
  const scale = (there.width || here.width / 2) / here.width;
  return `translate(${there.x - here.x}px, ${there.y - here.y}px) scale(${scale})`;
}

export function stop(table) {
  for (const card of cardsInPlay(table)) for (const animation of card.getAnimations()) animation.cancel();
  table.felt.querySelector(".celebration")?.remove();
}

/** Draw a frame. Cards glide from where they were, and new ones come from the stock. */
export async function glide(table, frame, signal) {
  const before = new Map(cardsInPlay(table).map((card) => [card, boxOf(card)]));
  const stock = table.stock.getBoundingClientRect();
  stop(table);
  table.draw(frame);
  let [dealt, longest] = [0, 0];
  for (const card of mayMove() ? cardsInPlay(table) : []) {
    const [from, to] = [before.get(card), boxOf(card)];
    if (from && from.x === to.x && from.y === to.y) continue;
    const delay = from ? 0 : lasting("deal") * Math.min(dealt++, 14);
    const start = { transform: shift(to, from ?? stock), opacity: from ? 1 : 0, zIndex: 3 };
    const timing = { duration: lasting("flight"), delay, easing: EASING, fill: "backwards" };
    card.animate([start, { transform: "none", opacity: 1, zIndex: 3 }], timing);
    longest = delay + timing.duration;
  }
  if (longest) await sleep(longest);
  signal.throwIfAborted();
}

/** Act out a frame, and end on the position of the next. The person's own move needs no pauses. */
export async function perform(table, frame, next, isOwn, signal) {
  const { card, capture, cheer, seat } = frame;
  table.draw(frame);
  if (!isOwn) await pause("before", signal);
  table.draw(withCardShown(frame));
  table.tell(frame);
  const involved = [card, ...(capture?.cards ?? [])].filter((each) => each !== undefined);
  if (card !== undefined) {
    const hands = frame.hands.with(seat, withCardShown(frame).hands[seat].filter((each) => each !== card));
    const gliding = glide(table, { ...frame, hands, table: [...frame.table, card] }, signal);
    table.mark("marked", [card]);
    await gliding;
  }
  table.mark("marked", involved);
  if (!isOwn || capture) await pause(isOwn || !capture ? "before" : "look", signal);
  if (capture) await gather(table, involved, table.piles[capture.side].heap, signal);
  const gliding = glide(table, { ...next, score: null }, signal);
  await Promise.all([gliding, cheer && celebrate(table, cheer, signal)]);
}

async function gather(table, cards, heap, signal) {
  if (!mayMove()) return;
  for (const card of cards.map((each) => table.card(each))) {
    const end = { transform: shift(boxOf(card), heap.getBoundingClientRect()), zIndex: 3 };
    card.animate([{ zIndex: 3 }, end], { duration: lasting("flight"), easing: EASING, fill: "forwards" });
  }
  await pause("flight", signal);
}

async function celebrate(table, cheer, signal) {
  const sparks = Array.from({ length: mayMove() ? SPARKS : 0 }, (_, at) => {
    const spark = element("img", { src: table.deck.signs[at % 4], alt: "" });
    spark.style.setProperty("--angle", `${(360 * at) / SPARKS}deg`);
    spark.style.setProperty("--reach", `${at % 2 ? 30 : 46}cqmin`);
    return spark;
  });
  const banner = element("div.celebration", { ariaHidden: "true" }, ...sparks, element("strong", {}, cheer));
  banner.style.setProperty("--duration", `${lasting("cheer")}ms`);
  table.felt.append(banner);
  await pause("cheer", signal).finally(() => banner.remove());
}
