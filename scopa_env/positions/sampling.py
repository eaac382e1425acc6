"""Whole games that a view could have come from."""

from scopa_env.checks import check_seed, seed_bits, wrong_type
from scopa_env.engine.backwards import reveal
from scopa_env.engine.state import States
from scopa_env.game import Game
from scopa_env.rules import Rules
from scopa_env.snapshot import state_of
from scopa_env.view import View


def sample_game(view: View, seed: int | None = None) -> Game:
    """A game that gives this view, with the unseen cards dealt uniformly at random.

    It depends on the view and the seed alone. It has the totals of earlier rounds, not the rounds.
    """
    if not isinstance(view, View):
        raise wrong_type("view", "a View", view)
    state, seed = state_of(view), check_seed(seed)
    reveal(state, seed_bits(seed))
    return game_in(state, view.rules, seed)


def game_in(state: States, rules: Rules, seed: int) -> Game:
    """A game that goes on from a sound row of state, which holds these rules and this seed."""
    game = Game(rules, seed)
    game._state[:] = state
    game._seat, game._over = int(state["seat"][0]), bool(state["over"][0])
    if state["plays"][0] == rules.plays_per_round:
        game._close_round()
    return game
