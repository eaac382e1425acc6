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
  byId("status").textContent = `Step ${at + 1} of ${last + 1} (the arrow keys step too) · ${game.rules}`;
  for (const id of ["first", "back"]) byId(id).disabled = at === 0;
  for (const id of ["next", "last"]) byId(id).disabled = at === last;
}

data.games.forEach((game, index) => {
  chooser.append(element("option", { value: index }, `${index + 1}. ${game.label}`));
});
chooser.onchange = () => show(0);
slider.oninput = () => show(slider.valueAsNumber);
byId("first").onclick = () => show(0);
byId("back").onclick = () => show(slider.valueAsNumber - 1);
byId("next").onclick = () => show(slider.valueAsNumber + 1);
byId("last").onclick = () => show(Infinity);
document.onkeydown = (event) => {
  const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!change || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  show(slider.valueAsNumber + change);
};
for (const link of document.querySelectorAll("a[data-game]")) {
  link.onclick = () => {
    chooser.value = link.dataset.game;
    show(Infinity);
  };
}
show(0);
