"""The check of actions, for every environment and for policies that play as agents."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scopa_env.cards import Card
from scopa_env.checks import check_int
from scopa_env.devices import library_of, to_host
from scopa_env.engine import core
from scopa_env.engine.actions import ALLOWED, MASKED
from scopa_env.engine.cards import NO_CARD
from scopa_env.engine.state import Array, States
from scopa_env.errors import IllegalMove, ScopaError, WrongTypeError
from scopa_env.observations import Layout, observe_row


class ActionChecker:
    """Refuses illegal actions or, where they forfeit, warns of the first."""

    def __init__(self, forfeits: bool) -> None:
        self._forfeits = forfeits
        self.has_warned = False

    def check(self, states: States, legal: Array, actions: Array, layout: Layout) -> None:
        """One action for each game. `legal` [B] holds each game's mask as one integer."""
        tolerated = MASKED if self._forfeits and self.has_warned else ALLOWED
        row = _first_fault(legal, actions, layout.slots, tolerated)
        if row != core.ALL_FINE and self._forfeits and not self.has_warned:
            worse = _first_fault(legal, actions, layout.slots, MASKED)
            row = row if worse == core.ALL_FINE else worse
        if row != core.ALL_FINE:
            game = to_host(states[row : row + 1])
            self.refuse(game, int(actions[row]), layout, f"row {row}: ")

    def refuse(self, game: States, action: int, layout: Layout, prefix: str = "") -> None:
        """Raise for a bad action, unless it is to forfeit its game."""
        reason = prefix + why_illegal(game, action, layout)
        if not self._forfeits or not 0 <= action < layout.actions:
            raise IllegalMove(reason)
        if not self.has_warned:
            warnings.warn(
                f"a game was forfeited because the action mask is being ignored: {reason}. "
                "This environment will not warn again.",
                stacklevel=4,
            )
            self.has_warned = True


def _first_fault(legal: Any, actions: Any, slots: int, tolerated: int) -> int:
    if not isinstance(legal, np.ndarray):
        found = legal.new_zeros(1)
        core.flag_faults(legal, actions, slots, tolerated, found)
        if not found.item():  # this waits for a GPU
            return core.ALL_FINE
        legal, actions = to_host(legal), to_host(actions)
    return core.first_fault(legal, actions, slots, tolerated)


def why_illegal(game: States, action: int, layout: Layout) -> str:
    if not 0 <= action < layout.actions:
        return _no_such(action, layout)
    seat, pending = int(game["seat"][0]), int(game["pending"][0])
    allowed = np.flatnonzero(observe_row(game, seat, layout)["action_mask"]).tolist()
    if layout.slots:
        listed = ", ".join(map(str, allowed))
        return f"action {action} names an empty slot; the legal actions are {listed}"
    if pending == NO_CARD:
        reason = f"is not in the hand of seat {seat}"
    else:
        reason = f"is not a choice among the captures of {Card(pending)}"
    listed = ", ".join(f"{card} ({Card(card)})" for card in allowed)
    return f"action {action} ({Card(action)}) {reason}; the legal actions are {listed}"


def read_actions(actions: ArrayLike, count: int, layout: Layout) -> NDArray[np.int64]:
    """A private copy of one integer for each game, so that it cannot change once checked."""
    if type(actions) is np.ndarray and actions.dtype == np.int64 and actions.shape == (count,):
        return actions.copy()
    try:
        values = np.asarray(actions)
    except (TypeError, ValueError) as error:
        raise WrongTypeError(f"actions must be an array of {count} integers: {error}") from None
    _check_shape(values, count)
    if isinstance(actions, list | tuple) or values.dtype == object:
        # One by one, since numpy would quietly turn a stray True into 1.
        for row, action in enumerate(actions):  # type: ignore[arg-type]
            number = action if type(action) is int else check_int(f"row {row}: an action", action)
            if number.bit_length() > 63:
                raise IllegalMove(f"row {row}: {_no_such(number, layout)}")
    elif values.dtype.kind not in "iu":
        raise _not_integers(values, layout)
    elif values.dtype == np.uint64 and values.max() >> 63:
        raise IllegalMove(f"row {values.argmax()}: {_no_such(int(values.max()), layout)}")
    return values.astype(np.int64)


def read_action_tensor(actions: Any, legal: Any, layout: Layout, copy: bool) -> Any:
    """As `read_actions`, onto the device of `legal`. A tensor there never visits the host."""
    torch, count = library_of(legal), legal.shape[0]
    if not isinstance(actions, torch.Tensor):
        actions = torch.from_numpy(read_actions(actions, count, layout))
    _check_shape(actions, count)
    if actions.is_floating_point() or actions.is_complex() or actions.dtype == torch.bool:
        raise _not_integers(actions, layout)
    return actions.to(legal.device, torch.int64, copy=copy).contiguous()


def _check_shape(actions: Array, count: int) -> None:
    if actions.shape != (count,):
        raise ScopaError(f"actions must have the shape ({count},), not {tuple(actions.shape)}")


def _not_integers(actions: Array, layout: Layout) -> WrongTypeError:
    last = layout.actions - 1
    return WrongTypeError(f"actions must be integers from 0 to {last}, not {actions.dtype}")


def _no_such(action: int, layout: Layout) -> str:
    named = "slot" if layout.slots else "card"
    return f"action {action} names no {named}: actions are from 0 to {layout.actions - 1}"
