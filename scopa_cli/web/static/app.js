// The page as a whole: its settings, and which of its two screens is shown.
import { GameScreen } from "./game.js";
import { Lobby } from "./lobby.js";
import { alertOf, get, persistently } from "./server.js";
import { Deck, byId } from "./table.js";

let deck, lobby, game;

function remember(select) {
  const stored = localStorage.getItem(select.id);
  if ([...select.options].some((option) => option.value === stored)) select.value = stored;
  select.addEventListener("change", () => localStorage.setItem(select.id, select.value));
}

async function takeDeck() {
  const wanted = byId("deck").value;
  const data = await persistently(() => get(`decks/${wanted}`));
  if (deck && wanted !== byId("deck").value) return;
  deck = new Deck(data);
  byId("icon").href = deck.signs[0];
  byId("fan").replaceChildren(...[19, 20, 6, 38, 7].map((card) => deck.card(card)));
  game?.useDeck(deck);
}

function route(event) {
  const [, id, open] = location.hash.match(/^#game\/(\w+)(\/open)?$/) ?? [];
  byId("options").hidePopover();
  game?.close();
  alertOf("");
  byId("title").textContent = "";
  byId("game").hidden = true;
  byId("lobby").hidden = !!id;
  byId("leave").hidden = !id;
  byId("to-rules").hidden = !!id;
  game = id ? new GameScreen(id, !!open, deck) : null;
  if (!id) lobby.enter({ takesFocus: !!event });
  scrollTo(0, 0);
}

[byId("deck"), byId("pace")].forEach(remember);
byId("deck").addEventListener("change", takeDeck);
byId("title").textContent = "Fetching the cards…";
const [choices] = await Promise.all([persistently(() => get("lobby")), takeDeck()]);
lobby = new Lobby(choices);
addEventListener("hashchange", route);
route();
