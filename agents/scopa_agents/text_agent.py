"""A language model as an agent."""

import copy
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from scopa_agents.agent import Named
from scopa_agents.replies import ReplyCounts, read_reply
from scopa_env import Card, IllegalMove, Move, View
from scopa_env.cards import SUIT_NAMES, spell
from scopa_env.checks import check_int, wrong_type
from scopa_env.pickling import Picklable
from scopa_env.rulebook import rulebook
from scopa_env.text import as_text, counted, tell_move, tell_opening
from scopa_env.view import state_on_turn

_FORMAT = 'Choose one of the legal moves. End your reply with "Move:" and that move.'


class TextAgent(Named, Picklable):
    """Plays by a function from a prompt to a reply, such as a language model.

    Each prompt is whole: the rules, the seat's view with the round's moves, and the legal moves.
    `counts` has the `moves`, `retries` and `failures` of all its seats in this process.

    Args:
        reply: Called as `reply(prompt)`. All seats share it, so it must keep no memory.
        attempts: How often to ask for one move. Each new prompt says what was wrong. If no reply
            will do, a legal move is drawn with the seat's seed.
        name: What results and reports call it.
    """

    _derived = ("_totals", "last_reply_counts")

    def __init__(
        self, reply: Callable[[str], str], attempts: int = 3, name: str | None = None
    ) -> None:
        if isinstance(reply, type) or not callable(reply):
            raise wrong_type("reply", "a function from a prompt to a reply", reply)
        self.reply, self.attempts = reply, check_int("attempts", attempts, 1)
        self._set_name(name)
        self._seeds, self.last_reply_counts = 0, ReplyCounts()
        self._totals = [ReplyCounts()]  # in a list, which its copies share

    @property
    def counts(self) -> ReplyCounts:
        return self._totals[0]

    def reset(self, seed: int) -> None:
        self._seeds = check_int("seed", seed, 0)

    def prompt(self, view: View) -> str:
        """What the model is shown. A subclass can word it otherwise."""
        rules = [line for _, lines in rulebook(view.rules) for line in lines]
        moves = [f"{move} ({as_text(tell_move(move))})" for move in view.legal_moves]
        parts = (
            ["You are playing the Italian card game Scopa. These are the rules.", *rules],
            _position(view),
            ["Your legal moves:", *moves],
            [_FORMAT],
        )
        return "\n\n".join(map("\n".join, parts))

    def act(self, view: View) -> Move:
        state_on_turn(view)
        legal, self.last_reply_counts = view.legal_moves, ReplyCounts()
        if len(legal) == 1:
            return legal[0]
        prompt = self.prompt(view)
        for retries in range(self.attempts):
            answer = self.reply(prompt)
            if not isinstance(answer, str | None):  # some services answer a refusal with None
                raise wrong_type("what reply returns", "text", answer)
            try:
                move = read_reply(answer or "", legal)
            except IllegalMove as problem:
                prompt += f"\n\nYour reply could not be used: {problem}. Reply with exactly one of "
                prompt += f"these, and nothing else: {', '.join(map(str, legal))}"
            else:
                self._count(retries, failures=0)
                return move
        self._count(self.attempts - 1, failures=1)
        return random.Random(f"{self._seeds} {view.history}").choice(legal)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Every seat gets a copy of the agent, and a model is too large for that."""
        twin = memo[id(self)] = object.__new__(type(self))
        memo |= {id(shared): shared for shared in (self.reply, self._totals)}
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def _count(self, retries: int, failures: int) -> None:
        self.last_reply_counts = ReplyCounts(1, retries, failures)
        self._totals[0] = self.counts.plus(self.last_reply_counts)


def _position(view: View) -> Iterator[str]:
    rules, card = view.rules, view.hand[0]
    names = [_name(view, seat) for seat in range(rules.players)]
    yield (
        "A card is written as its number and its suit: d coins, c cups, s swords, b batons. "
        f"So {card} is the {card.rank} of {SUIT_NAMES[card.suit]}."
    )
    if opening := tell_opening(view, names):
        yield f"{as_text(opening)}."
    told = [as_text(tell_move(move, names[seat])) for seat, move in view.history]
    yield f"This round so far: {'; '.join(told) or 'no move'}."
    for side, pile in enumerate(view.piles):
        who = " and ".join(names[side :: rules.sides])
        total = f"; points from earlier rounds: {view.totals[side]}" * bool(rules.target)
        yield f"Captured by {who}: {_listed(pile)}; scope: {view.scope[side]}{total}."
    if view.last_capturer is not None:
        yield f"Last to capture: {' and '.join(names[view.last_capturer :: rules.sides])}."
    others = [(view.seat + turn) % rules.players for turn in range(1, rules.players)]
    held = [f"{names[seat]} holds {counted(view.hand_counts[seat], 'card')}" for seat in others]
    yield f"After you, in order: {'; '.join(held)}. Cards still to be dealt: {view.stock}."
    yield f"On the table: {_listed(view.table)}."
    yield f"In your hand: {_listed(view.hand)}."


def _name(view: View, seat: int) -> str:
    turns = (seat - view.seat) % view.rules.players
    if view.rules.side_of(seat) == view.side:
        return "your partner" if turns else "you"
    return "your opponent" if view.rules.players == 2 else f"opponent {seat + 1}"


def _listed(cards: Iterable[Card]) -> str:
    return spell(cards) or "nothing"
