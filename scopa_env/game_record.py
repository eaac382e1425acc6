"""One game as it was played. A `Record` that exists is legal: it is replayed when it is made."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from scopa_env.cards import CARDS, Move
from scopa_env.checks import check_int, check_list, wrong_type
from scopa_env.errors import ScopaError
from scopa_env.game import Deck, Game
from scopa_env.rules import Rules
from scopa_env.view import View


@dataclass(frozen=True)
class Forfeit:
    """The side that lost the game by default, and why."""

    side: int
    reason: str = ""


@dataclass(frozen=True, init=False, repr=False)
class Record:
    """A game from its first card: finished, forfeited, or left unfinished.

    `decks` has one deck for each round that was dealt; `seed` deals any that are not given.
    `moves` runs through all rounds. `players` names each seat. `metadata` is any JSON object.
    """

    rules: Rules
    decks: tuple[Deck, ...]
    moves: tuple[Move, ...]
    players: tuple[str, ...]
    seed: int | None
    forfeit: Forfeit | None
    metadata: dict[str, Any] = field(hash=False)
    _end: Game = field(compare=False)

    def __init__(
        self,
        rules: Rules | str | None,
        decks: Iterable[Iterable[int | str]],
        moves: Iterable[Move | str],
        players: Iterable[str] | None = None,
        seed: int | None = None,
        forfeit: Forfeit | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        decks = check_list("decks", decks)
        game = Game(rules, 0 if seed is None else seed, decks)
        played = _play_through(game, moves, rounds_known=len(decks) if seed is None else None)
        dealt = _decks_dealt(game)
        if len(decks) > len(dealt):
            raise ScopaError(f"there are {len(decks)} decks, but the moves reach only {len(dealt)}")
        self.__dict__.update(
            rules=game.rules,
            decks=dealt,
            moves=played,
            players=_check_players(players, game.rules),
            seed=None if seed is None else game.seed,
            forfeit=_check_forfeit(forfeit, game),
            metadata=_check_metadata(metadata),
            _end=game,
        )

    @classmethod
    def from_game(
        cls,
        game: Game,
        players: Iterable[str] | None = None,
        forfeit: Forfeit | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Self:
        """The record of a game as it stands, over or not."""
        if not isinstance(game, Game):
            raise wrong_type("game", "a Game", game)
        rules, view = game.rules, game.view()
        moves = [move for finished in game.rounds for move in finished.moves]
        if _is_in_a_round(game):
            moves += [move for _, move in view.history]
            if game.over and forfeit is None:  # an environment has ended it
                forfeit = Forfeit(view.side, "an illegal action")
        if not _began_with_its_first_card(game):
            raise ScopaError("a game that was set up in mid-play has no record: save its position")
        return cls(rules, _decks_dealt(game), moves, players, game.seed, forfeit, metadata)

    @property
    def finished(self) -> bool:
        """Whether the game was played to its last card."""
        return self._end.over

    @property
    def totals(self) -> tuple[int, ...]:
        """Each side's points from finished rounds."""
        return self._end.totals

    @property
    def winner(self) -> int | None:
        """A side or None. A forfeit gives the game to the other side, if there is just one."""
        if self.forfeit is not None and self.rules.sides == 2:
            return 1 - self.forfeit.side
        return self._end.winner

    def game(self, moves: int | None = None) -> Game:
        """A game of your own, after all of the moves or after the first so many."""
        if moves is None:
            return self._end.copy()
        game = Game(self.rules, self._end.seed, self.decks)
        for move in self.moves[: check_int("moves", moves, 0, len(self.moves))]:
            game.play(move)
        return game

    def decisions(self) -> Iterator[tuple[View, Move]]:
        """Each move, with the view from which it was chosen."""
        game = self.game(0)
        for move in self.moves:
            yield game.view(), move
            game.play(move)

    def __repr__(self) -> str:
        return f"<Record of {list(self.players)}: {len(self.moves)} moves, totals {self.totals}>"


def _play_through(game: Game, moves: Any, rounds_known: int | None) -> tuple[Move, ...]:
    played = []
    for number, given in enumerate(check_list("moves", moves), start=1):
        try:
            if len(game.rounds) == rounds_known and not game.over:
                raise ScopaError(f"round {len(game.rounds) + 1} has no deck")
            move = given if isinstance(given, Move) else Move.parse(given)
            game.play(move)
        except ScopaError as error:
            raise type(error)(f"move {number}: {error}") from None
        played.append(move)
    return tuple(played)


def _is_in_a_round(game: Game) -> bool:
    return bool(game.raw_state["plays"][0] < game.rules.plays_per_round)


def _decks_dealt(game: Game) -> tuple[Deck, ...]:
    decks = [finished.deck for finished in game.rounds]
    if _is_in_a_round(game):
        deck = game.raw_state["deck"][0, : game.rules.deck_size]
        decks.append(tuple(CARDS[card] for card in deck.tolist()))
    return tuple(decks)


def _began_with_its_first_card(game: Game) -> bool:
    state, rules = game.raw_state[0], game.rules
    points = sum(sum(finished.score.points) for finished in game.rounds)
    return bool(
        state["round"] == len(game.rounds) - (not _is_in_a_round(game))
        and sum(game.totals) == points
        and len(game.view().history) == state["plays"]
        and all(len(finished.history) == rules.plays_per_round for finished in game.rounds)
    )


def _check_players(players: Any, rules: Rules) -> tuple[str, ...]:
    if players is None:
        return tuple(f"player_{seat}" for seat in range(rules.players))
    names = check_list("players", players)
    if len(names) != rules.players:
        raise ScopaError(f"players must name each of the {rules.players} seats, not {len(names)}")
    for name in names:
        if not isinstance(name, str):
            raise wrong_type("a player's name", "text", name)
    return tuple(names)


def _check_forfeit(forfeit: object, game: Game) -> Forfeit | None:
    if forfeit is None:
        return None
    if not isinstance(forfeit, Forfeit):
        raise wrong_type("forfeit", "a Forfeit", forfeit)
    if not isinstance(forfeit.reason, str):
        raise wrong_type("a forfeit's reason", "text", forfeit.reason)
    if game.over:
        raise ScopaError("a game that was played to its end cannot be forfeited")
    side = check_int("a forfeit's side", forfeit.side, 0, game.rules.sides - 1)
    return Forfeit(side, forfeit.reason)


def _check_metadata(metadata: object) -> dict[str, Any]:
    """A copy, as it will read back from a file."""
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise wrong_type("metadata", "a dict", metadata)
    try:
        return dict(json.loads(json.dumps(dict(metadata), allow_nan=False, default=_plain)))
    except (TypeError, ValueError, RecursionError) as error:
        raise ScopaError(f"metadata must be plain JSON data: {error}") from None


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")
