"""Entry points for many games at once."""

from scopa_env.engine.actions import legal_actions, name_card
from scopa_env.engine.cards import DECK_SIZE, NO_CARD, NO_MOVE
from scopa_env.engine.chance import next_seed
from scopa_env.engine.dealing import new_game, next_round
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import write_plane
from scopa_env.engine.observing import write_observation
from scopa_env.engine.rewards import forfeit_reward, round_reward
from scopa_env.engine.state import Array, State, States
from scopa_env.engine.turns import make_move

ALL_FINE = -1


@kernel
def start_games(states: States, seeds: Array) -> None:
    for row in range(len(states)):
        new_game(states[row], seeds[row])


@kernel
def first_bad_action(legal: Array, actions: Array, only_range: bool) -> int:
    """The first row whose action is no card, or (unless `only_range`) is masked; or ALL_FINE."""
    for row in range(len(actions)):
        action = actions[row]
        if not 0 <= action < DECK_SIZE or not (only_range or legal[row] >> action & 1):
            return row
    return ALL_FINE


@inlined
def _show(state: State, row: int, legal: Array, shown: tuple[Array, ...]) -> None:
    observation, mask, seat, choosing = shown
    legal[row] = legal_actions(state)
    write_observation(state, state.seat, observation[row])
    write_plane(mask[row], 0, legal[row])
    seat[row] = state.seat
    choosing[row] = state.pending != NO_CARD


@kernel
def show_games(states: States, legal: Array, shown: tuple[Array, ...]) -> None:
    """Fill `shown` (observation, mask, seat, choosing), and `legal` with each mask as a set."""
    for row in range(len(states)):
        _show(states[row], row, legal, shown)


@kernel
def step_games(
    states: States,
    legal: Array,
    actions: Array,
    pay_wins: bool,
    shown: tuple[Array, ...],
    outcome: tuple[Array, ...],
    start: int,
    stop: int,
) -> None:
    """Step rows `start` to `stop`. `outcome` (rewards, done, forfeit) must hold zeros."""
    rewards, done, forfeit = outcome
    for row in range(start, stop):
        state: State = states[row]
        if legal[row] >> actions[row] & 1:
            move = name_card(state, actions[row])
            if move != NO_MOVE and make_move(state, move):
                for seat in range(state.players):
                    rewards[row, seat] = round_reward(state, seat, pay_wins)
                if not state.over:
                    next_round(state)
        else:
            for seat in range(state.players):
                rewards[row, seat] = forfeit_reward(state, seat, pay_wins)
            state.over = forfeit[row] = True
        if state.over:
            done[row] = True
            new_game(state, next_seed(state.seed))
        _show(state, row, legal, shown)
