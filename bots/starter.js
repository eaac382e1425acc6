// A bot to copy and improve. docs/bot-protocol.md describes the messages.
//
//   scopa check "exec:node bots/starter.js"
//   scopa match "exec:node bots/starter.js" greedy
//
// Standard output is for answers alone: print anything else with console.error.
"use strict";

const rank = (card) => parseInt(card, 10);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const worth = (card) => 1 + card.endsWith("d") + 2 * (rank(card) === 7) + 6 * (card === "7d");

// Math.random takes no seed, and results repeat only if all chance comes from the game's seed.
let state = 0;
function randomBelow(bound) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * bound);
}

// Take what counts towards a point, and try not to leave the next player a sweep.
function valueOf(move, view) {
  const [card, ...taken] = move.split(/[x+]/);
  const left = view.table.filter((each) => !taken.includes(each));
  let value = -worth(card);
  if (taken.length > 0) {
    value = sum([card, ...taken].map(worth)) + (left.length > 0 ? 0 : 10);
  } else {
    left.push(card);
  }
  const canBeSwept = view.unseen.some((each) => rank(each) === sum(left.map(rank)));
  return value - (canBeSwept ? 4 : 0);
}

function chooseMove(view) {
  const values = view.legal_moves.map((move) => valueOf(move, view));
  const best = view.legal_moves.filter((_, index) => values[index] === Math.max(...values));
  return best[randomBelow(best.length)];
}

function answer(message) {
  switch (message.type) {
    case "hello":
      return { protocol: 1 };
    case "new_game":
      state = message.seed;
      return { ready: true };
    case "move":
      return { move: chooseMove(message.view) };
  }
}

// import() works both in CommonJS and in a package of "type": "module".
import("node:readline").then(({ createInterface }) => {
  createInterface({ input: process.stdin }).on("line", (line) => {
    console.log(JSON.stringify(answer(JSON.parse(line))));
  });
});
