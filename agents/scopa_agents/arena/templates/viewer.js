"use strict";
// Names and notes are other people's text, so they only ever go in through textContent.
const byId = (id) => document.getElementById(id);
const { games, names, faces } = JSON.parse(byId("data").textContent);
const [chooser, slider] = [byId("game"), byId("step")];
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function cardImage(card, frame) {
  const isMarked = card === frame.card || frame.taken?.includes(card);
  const name = names[card];
  return element("img", { src: faces[card], alt: name, title: name, className: isMarked ? "marked" : "" });
}

function seatBox(game, frame, seat) {
  const side = seat % game.sides.length;
  const standing = [
    game.sides.length < game.players.length ? `seat ${seat}, side ${side}` : `seat ${seat}`,
    `${frame.piles[side]} captured`,
    counted(frame.scope[side], "scopa", "scope"),
    counted(frame.totals[side], "point", "points"),
  ];
  return element(
    "div",
    { className: seat === frame.seat ? "seat moving" : "seat" },
    element("div", { className: "cards" }, ...frame.hands[seat].map((card) => cardImage(card, frame))),
    element("bdi", { className: "name", textContent: game.players[seat] }),
    element("small", { textContent: standing.join(" · ") }),
  );
}

function scoreTable(rows) {
  const cell = (textContent) => element("td", { textContent });
  return element("table", {}, ...rows.map((row) => element("tr", {}, ...row.map(cell))));
}

function show(step) {
  const game = games[chooser.value];
  const last = game.frames.length - 1;
  slider.max = last;
  slider.value = Math.max(0, Math.min(step, last));
  const at = slider.valueAsNumber;
  const frame = game.frames[at];
  // Play goes round anticlockwise, from the near left.
  const seats = game.players.map((_, seat) => seatBox(game, frame, seat));
  const near = seats.splice(0, Math.floor(seats.length / 2));
  byId("near").replaceChildren(...near);
  byId("far").replaceChildren(...seats.reverse());
  byId("viewer").classList.toggle("long", game.frames[0].hands[0].length > 5);
  const middle = frame.score ? [scoreTable(frame.score)] : frame.table.map((card) => cardImage(card, frame));
  byId("table").replaceChildren(...middle);
  byId("text").textContent = frame.text;
  byId("note").textContent = frame.note ?? "";
  byId("status").textContent =
    `Step ${at + 1} of ${last + 1} (the arrow keys step too) · round ${frame.round} · ` +
    `${frame.stock} in the stock · ${game.rules}`;
  for (const id of ["first", "back"]) byId(id).disabled = at === 0;
  for (const id of ["next", "last"]) byId(id).disabled = at === last;
}

games.forEach((game, index) => {
  chooser.append(element("option", { value: index, textContent: `${index + 1}. ${game.label}` }));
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
