// Follows table.js in one script.
const data = JSON.parse(byId("data").textContent);
const deck = new Deck(data.deck);
const [chooser, slider] = [byId("game"), byId("step")];
let table;

function show(step) {
  const game = data.games[chooser.value];
  const last = game.frames.length - 1;
  slider.max = last;
  slider.value = Math.max(0, Math.min(step, last));
  const at = slider.valueAsNumber;
  if (table?.seating !== game.seating) table = new Table(byId("felt"), deck, game.seating);
  table.show(game.frames[at]);
  byId("note").textContent = game.notes[game.frames[at].index] ?? "";
  const replay = game.file ? ` · scopa replay ${game.file} --game ${game.number}` : "";
  byId("status").textContent = `Step ${at + 1} of ${last + 1} (the arrow keys step too) · ${game.rules}${replay}`;
  for (const id of ["first", "back"]) byId(id).disabled = at === 0;
  for (const id of ["next", "last"]) byId(id).disabled = at === last;
}

function stepTo(step) {
  show(step);
  history.replaceState(null, "", `#${data.games[chooser.value].address}/${slider.valueAsNumber + 1}`);
}

// An address is #game-17, #game-17/5 for a step, or #game-17/end.
function followAddress() {
  const [address, step] = location.hash.slice(1).split("/");
  const index = data.games.findIndex((game) => game.address === address);
  if (index < 0 && address && table) return;
  chooser.value = Math.max(index, 0);
  show(step === "end" ? Infinity : Number(step) - 1 || 0);
  if (index >= 0) byId("viewer").scrollIntoView();
}

data.games.forEach((game, index) => {
  const kind = game.address.replace(/^./, (letter) => letter.toUpperCase()).replace("-", " ");
  chooser.append(element("option", { value: index }, `${kind}: ${game.label}`));
});
chooser.onchange = () => {
  history.pushState(null, "", `#${data.games[chooser.value].address}`);
  show(0);
};
slider.oninput = () => show(slider.valueAsNumber);
slider.onchange = () => stepTo(slider.valueAsNumber);
byId("first").onclick = () => stepTo(0);
byId("back").onclick = () => stepTo(slider.valueAsNumber - 1);
byId("next").onclick = () => stepTo(slider.valueAsNumber + 1);
byId("last").onclick = () => stepTo(Infinity);
document.onkeydown = (event) => {
  const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!change || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  stepTo(slider.valueAsNumber + change);
};
window.onhashchange = followAddress;
followAddress();
