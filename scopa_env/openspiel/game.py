"""The classes that OpenSpiel asks of a game written in Python."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import pyspiel

from scopa_env.cards import CARDS, Card, Move
from scopa_env.checks import check_int, wrong_type
from scopa_env.errors import ScopaError
from scopa_env.game import Game
from scopa_env.observations import Layout, observe
from scopa_env.openspiel.tree import Node, in_dealing_order, most_rounds, next_card
from scopa_env.positions import information_state, sample_game
from scopa_env.positions.notation import read_rule_fields
from scopa_env.rules import Rules, changed_fields, resolve_rules
from scopa_env.view import View

# OpenSpiel fills in what a caller leaves out, so each default must mean "as the variant has it".
_PARAMETERS: dict[str, Any] = {"variant": "scopa", "players": 0, "rules": ""}
_GAME_TYPE = pyspiel.GameType(
    short_name="python_scopa",
    long_name="Python Scopa",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=4,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS,
)


class ScopaGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        given = _PARAMETERS | (params or {})
        # OpenSpiel could not read the game's name back if a value held a comma or an equals sign.
        given["rules"] = given["rules"].replace(",", " ").replace("=", ":")
        fields = read_rule_fields(given["rules"].replace(":", "="))
        players = {"players": given["players"]} if given["players"] else {}
        rules = resolve_rules(given["variant"], **players | fields)
        rounds = most_rounds(rules)
        info = pyspiel.GameInfo(
            num_distinct_actions=len(CARDS),
            max_chance_outcomes=len(CARDS),
            num_players=rules.players,
            min_utility=-float(len(CARDS) * rounds),
            max_utility=float(len(CARDS) * rounds),
            utility_sum=0.0,
            # A card is named at most twice: when it is played, and when it is taken.
            max_game_length=2 * rules.deck_size * rounds,
        )
        super().__init__(_GAME_TYPE, info, given)
        self.rules = rules

    def __reduce__(self) -> tuple[Any, ...]:
        return ScopaGame, (self.get_parameters(),)

    def new_initial_state(self) -> "ScopaState":
        return ScopaState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer | None":
        """OpenSpiel expects None for a kind that a game lacks: any but all that one seat sees."""
        if params:
            raise ScopaError("the observations of python_scopa have no parameters")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        sees_own_hand = kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if not kind.public_info or not sees_own_hand:
            return None
        return _Observer(self.rules.players, kind.perfect_recall)


class ScopaState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: ScopaGame) -> None:
        super().__init__(game)
        self.node = _root(game.rules)
        self._before_the_round = 0  # actions

    def current_player(self) -> Any:
        if self.node.is_over:
            return pyspiel.PlayerId.TERMINAL
        return pyspiel.PlayerId.CHANCE if self.node.is_chance else self.node.game.seat

    def is_terminal(self) -> bool:
        return self.node.is_over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        chances = next_card(self.node.game.rules, self.node.dealt)
        return [(int(card), chance) for card, chance in chances.items()]

    def returns(self) -> list[float]:
        game, rules = self.node.game, self.node.game.rules
        margins = game.margins if self.node.is_over else (0.0,) * rules.sides
        return [margins[rules.side_of(seat)] for seat in range(rules.players)]

    def view(self, player: int | None = None) -> View:
        """What a seat knows, for this package's agents. By default the seat is the one to move."""
        if self.node.is_chance:
            raise ScopaError("there is no view at a chance node, while cards are being dealt")
        return self.node.game.view(player)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "ScopaState":
        """A state that the player cannot tell from this one, with the hidden cards dealt anew."""
        if self.node.is_over:
            return self.clone()  # type: ignore[no-any-return]
        twin, view = ScopaState(self.get_game()), self.view(player)
        twin._apply_all(self.history()[: self._before_the_round])
        twin._play_round_of(sample_game(view, int(sampler() * 2**53)), view)
        twin._apply_all(self.node.begun if player == view.to_move else ())
        return twin

    def _legal_actions(self, _player: int) -> list[int]:
        return self.node.legal_actions()

    def _apply_action(self, action: int) -> None:
        self.node = self.node.after(action)
        if not self.node.dealt:
            self._before_the_round = self.move_number() + 1

    def _action_to_string(self, _player: int, action: int) -> str:
        return str(Card(action))

    def __str__(self) -> str:
        events = (text if seat is None else f"{seat}:{text}" for seat, text in self.node.events)
        return " ".join(events) + self.node.choice_of(self.node.game.seat)

    def _apply_all(self, actions: Iterable[int]) -> None:
        for action in actions:
            self.apply_action(int(action))

    def _play_round_of(self, sample: Game, view: View) -> None:
        """From the start of a round: deal the sample's cards and make the view's moves."""
        rules = sample.rules
        cards = sample.raw_state["deck"][0, : rules.deck_size].tolist()
        deck = in_dealing_order(rules, tuple(CARDS[card] for card in cards))
        moves: list[Move | None] = [move for _, move in view.history]
        for move in [*moves, None]:
            while self.node.is_chance:
                self.apply_action(int(deck[len(self.node.dealt)]))
            self._apply_all(self.node.actions_of(move) if move else ())


class _Observer:
    """The environment's `history` observation for an information state, and else its `compact`."""

    def __init__(self, players: int, perfect_recall: bool) -> None:
        self._recalls, self._kind = perfect_recall, "history" if perfect_recall else "compact"
        layout = Layout(players, self._kind)
        self.tensor = np.zeros(layout.size, np.float32)
        self.dict = layout.split(self.tensor)

    def set_from(self, state: ScopaState, player: int) -> None:
        if state.node.is_chance:
            self.tensor[:] = 0
            return
        self.tensor[:] = observe(state.view(player), self._kind)["observation"]
        if state.node.begun and player == state.node.game.seat:
            card, *picks = state.node.begun
            self.dict["pending"][card] = self.dict["picks"][picks] = 1

    def string_from(self, state: ScopaState, player: int) -> str:
        node = state.node
        if self._recalls:
            return node.seen_by(check_int("player", player, 0, node.game.rules.players - 1))
        if node.is_chance:
            return f"seat={player} dealing"
        return information_state(state.view(player)) + node.choice_of(player)


def load_game(rules: Rules | str | None = None) -> ScopaGame:
    """The OpenSpiel game `python_scopa`, under these rules.

    Its chance nodes deal one card at a time. A table or a hand comes in card order, and a table
    that would be dealt again never comes. Its actions are the environment's 40, with the cards of a
    capture named from the lowest. So each deal and each move has just one history.

    The returns are the margins at the end of the game. OpenSpiel needs a longest game, so a game to
    a target is cut off after 2 * target + 50 rounds.

    The information-state string holds all that the seat has seen, through all rounds. The
    information-state tensor is the observation `history`, and the observation tensor is `compact`.
    Both hold only the totals of earlier rounds, and are zero at a chance node.

    A state also has `view(player)`, and `resample_from_infostate(player, sampler)`, which deals the
    hidden cards again uniformly.
    """
    fields = changed_fields(resolve_rules(rules))
    text = " ".join(f"{name}={value}" for name, value in fields.items()).lower()
    return ScopaGame({"rules": text})


def state_from_view(view: View, seed: int | None = None) -> ScopaState:
    """A state that fits a view, with the hidden cards dealt from the seed.

    Its game is the present round alone, and its player 0 is the seat that led.
    """
    if not isinstance(view, View):
        raise wrong_type("view", "a View", view)
    if len(view.history) < view._read("plays"):
        raise ScopaError("an OpenSpiel state needs all the round's moves, and this view lacks some")
    # The table has been dealt, perhaps from a given deck, so no rule of redealing is left to apply.
    state = ScopaState(_game_of(resolve_rules(view.rules, target=None, redeal="never")))
    state._play_round_of(sample_game(view, seed), view)
    return state


@cache
def _root(rules: Rules) -> Node:
    return Node(Game(rules, seed=0))


_game_of = cache(load_game)

pyspiel.register_game(_GAME_TYPE, ScopaGame)
