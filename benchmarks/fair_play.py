"""The figures in docs/tournaments.md on the sequential test, and on remembering decks.

python benchmarks/fair_play.py [sequential] [remembering]
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from scopa_agents import arena, load
from scopa_agents.arena.sprt import SequentialTest
from scopa_env import Card, Game, Move, Rules, View
from scopa_env.scoring import widest_margin

RUNS = 1000
DIFFERENCE = arena.Sprt().difference


def sequential() -> Iterator[str]:
    for rules in (Rules(), Rules(target=21)):
        for name, draw in _matchups(rules).items():
            decisions, deals = Counter[str](), 0
            for _ in range(RUNS):
                test = SequentialTest(arena.Sprt(), 2, widest_margin(rules))
                while test.decision == "undecided":
                    deals += test.add(draw(2000))
                decisions[test.decision] += 1
            yield f"{rules}, {name}: {deals / RUNS:,.0f} deals, {dict(decisions)}"


def _matchups(rules: Rules) -> dict[str, Callable[[int], np.ndarray]]:
    """Ways to draw deals' margins, summed over both games, from those of real play."""
    chance = np.random.default_rng(1)
    level, same, worse = (
        arena.match(a, b, rules, 10_000, seed=1).margins.astype(int)
        for a, b in (("random", "random"), ("greedy", "greedy"), ("random", "greedy"))
    )
    either_way = np.concatenate([level.sum(axis=1), -level.sum(axis=1)])

    def rare_lapses(count: int) -> np.ndarray:
        deals = chance.integers(len(same), size=count)
        lapses = chance.random((count, 2)) < DIFFERENCE / -worse.mean()
        return np.where(lapses, worse[deals], same[deals]).sum(axis=1)

    return {
        "random against greedy": lambda count: chance.choice(worse.sum(axis=1), count),
        "the same moves": lambda count: chance.choice(same.sum(axis=1), count),
        "0.1 worse by rare games at random": rare_lapses,
        "equal, with other moves": lambda count: chance.choice(either_way, count),
        "0.1 better in all games": lambda count: (
            chance.choice(either_way, count) + chance.binomial(1, 2 * DIFFERENCE, count)
        ),
    }


class Rememberer:
    """Plays as `heuristic`, until it knows a deal. Then it tries each move with the cards open."""

    def __init__(self) -> None:
        self.policy = load("heuristic")
        self.decks: dict[frozenset[Card], list[Card]] = {}  # by opening table

    def reset(self, seed: int) -> None:
        self.policy.reset(seed)

    def act(self, view: View) -> Move:
        played = [move.card for _, move in view.history]
        seen = {*view.table, *view.piles[0], *view.piles[1]}
        opening = frozenset(seen.difference(played))
        if view.stock == 0 and len(view.hand) == 1:
            played += [*view.hand, *view.unseen]
            hands = (
                played[start + seat : start + 6 : 2] for start in range(0, 36, 6) for seat in (0, 1)
            )
            self.decks[opening] = [*opening, *(card for hand in hands for card in hand)]
        game = self._known_game(view, self.decks.get(opening))
        if game is None or len(view.legal_moves) == 1:
            return self.policy.act(view)
        return max(view.legal_moves, key=lambda move: self._play_out(game.copy(), move))

    def _known_game(self, view: View, deck: list[Card] | None) -> Game | None:
        if deck is None:
            return None
        game = Game(view.rules, 0, [deck])
        for _, move in view.history:
            if move not in game.legal_moves():
                return None
            game.play(move)
        return game if game.view().hand == view.hand else None

    def _play_out(self, game: Game, move: Move) -> float:
        side = game.seat
        game.play(move)
        while not game.over:
            game.play(self.policy.act(game.view()))
        return game.margins[side]


def remembering() -> Iterator[str]:
    for fresh_decks in (False, True):
        result = arena.match(Rememberer(), "heuristic", deals=1000, seed=1, fresh_decks=fresh_decks)
        reach = result.interval[1] - result.margin
        yield f"remembering, {fresh_decks=}: {result.margin:+.2f} ± {reach:.2f}"
    paired, fresh = (
        np.ptp(arena.match("heuristic", "greedy", None, 20_000, 1, fresh_decks=each).interval)
        for each in (False, True)
    )
    yield f"fresh decks take {(fresh / paired) ** 2:.1f} times the deals for the same interval"


if __name__ == "__main__":
    measures = {each.__name__: each for each in (sequential, remembering)}
    for name in sys.argv[1:] or measures:
        print(*measures[name](), sep="\n")
