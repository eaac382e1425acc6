"""An observation holds all that its seat knows, and nothing else."""

import pickle
import random

import numpy as np
import pytest

import scopa_env
from scopa_env import Layout, Move
from tests.support.setups import is_over, legal_actions, random_rules


def held(plane):
    return tuple(np.flatnonzero(plane).tolist())


def rebuild_view(parts, mask, rules, seat):
    """A view's fields from a `history` observation, the rules and the observer's seat."""

    def by_seat(rows):
        return tuple(np.roll(rows, seat, axis=0).tolist())

    def by_side(rows):
        return tuple(np.roll(rows[: rules.sides], seat, axis=0).tolist())

    leader = by_seat(parts["leader"]).index(1)
    piles = tuple(map(held, by_side(parts["piles"])))
    capturers = by_side(parts["last_capturer"])
    player_of = np.argmax(by_seat(parts["played"]), axis=0)
    order = sorted(held(parts["played_at"]), key=lambda card: parts["played_at"][card])
    hand, table = held(parts["hand"]), held(parts["table"])
    return {
        "leader": leader,
        "hand": hand,
        "table": table,
        "unseen": tuple(sorted(set(rules.cards).difference(hand, table, *piles))),
        "piles": piles,
        "scope": by_side(parts["scope"]),
        "totals": by_side(parts["totals"]),
        "hand_counts": by_seat(parts["hand_counts"]),
        "stock": parts["stock"][0],
        "last_capturer": capturers.index(1) if 1 in capturers else None,
        "to_move": by_seat(parts["to_move"]).index(1) if parts["to_move"].any() else None,
        "history": tuple(
            (player_of[card], Move(card, held(parts["taken_at"] == play)))
            for play, card in enumerate(order, 1)
        ),
        "legal_moves": tuple(
            Move(card, taken)
            for card in (held(parts["pending"]) or hand if mask.any() else ())
            for taken in scopa_env.captures(card, table, rules) or [()]
            if set(held(parts["picks"])) <= set(taken)
        ),
    }


def positions(seed, **options):
    """The environment at every step of a random game under random rules, the end included."""
    rng = random.Random(seed)
    drawn = iter(lambda: random_rules(rng, longest_target=5), None)
    # Between two players a single deal hides nothing.
    rules = next(each for each in drawn if each.plays_per_round > max(2 * each.hand_size, 12))
    env = scopa_env.env(variant=rules, **options)
    env.reset(seed=seed)
    while not is_over(env):
        yield env, rng.randrange(env.rules.players)
        env.step(rng.choice(legal_actions(env)))
    yield env, 0


@pytest.mark.parametrize("seed", range(16))
def test_the_whole_view_can_be_rebuilt_from_history(seed):
    for env, seat in positions(seed, observation="history"):
        seen, view = env.observe(f"player_{seat}"), env.view(f"player_{seat}")
        parts = env.layout.split(seen["observation"])
        rebuilt = rebuild_view(parts, seen["action_mask"], env.rules, seat)
        assert rebuilt == {name: getattr(view, name) for name in rebuilt}
        for row in range(env.rules.players):
            own = [move for by, move in view.history if by == (seat + row) % env.rules.players]
            assert held(parts["last_card"][row]) == tuple(move.card for move in own[-1:])
            assert held(parts["last_taken"][row]) == (own[-1].taken if own else ())
        assert not parts["piles"][env.rules.sides :].any()
        if not parts["pending"].any():
            compact = scopa_env.observe(view, "compact")["observation"]
            assert np.array_equal(compact, seen["observation"][: len(compact)])


@pytest.mark.parametrize("seed", range(8))
def test_the_state_adds_every_hidden_card(seed):
    for env, _ in positions(seed):
        parts = env.state_layout.split(env.state())
        hands = [held(plane) for plane in (parts["hand"], *parts["other_hands"])]
        assert hands == [env.view(agent).hand for agent in env.possible_agents]
        stock = sorted(held(parts["stock_order"]), key=lambda card: parts["stock_order"][card])
        deck = env._game.raw_state["deck"][0, : env.rules.deck_size].tolist()
        assert stock == deck[len(deck) - parts["stock"][0] :]


def everything_told(env, agent):
    seen = env.observe(agent)
    arrays = seen["observation"].tobytes(), seen["action_mask"].tobytes()
    return arrays, env.infos[agent], env.rewards[agent], pickle.dumps(env.view(agent))


@pytest.mark.parametrize("observation", ["compact", "history"])
@pytest.mark.parametrize("seed", range(10))
def test_redrawing_the_hidden_cards_changes_nothing_for_a_seat(seed, observation):
    rng, redrawn = random.Random(seed), 0
    for env, seat in positions(seed, observation=observation):
        agent, state = f"player_{seat}", env._game.raw_state
        before, original, everything = everything_told(env, agent), state.copy(), env.state()
        view = env.view(agent)
        hidden = rng.sample(view.unseen, len(view.unseen))
        for other, count in enumerate(view.hand_counts):
            if other != seat:
                state["hands"][0, other] = sum(1 << hidden.pop() for _ in range(count))
        size = env.rules.deck_size
        state["deck"][0, :size] = rng.sample(range(40), size - len(hidden)) + hidden
        state["seed"] = rng.getrandbits(63)
        if agent != env.agent_selection:  # which card the mover has begun to play is hidden too
            state["pending"], state["picks"] = -1, 0
        assert everything_told(env, agent) == before
        redrawn += not np.array_equal(env.state(), everything)
        state[:] = original
    assert redrawn > 10


def test_totals_are_capped_so_that_they_fit():
    env = scopa_env.env(target=100, observation="compact")
    env.reset(seed=1)
    env._game.raw_state["totals"][0, :2] = 300, 127
    assert env.layout.split(env.observe("player_1")["observation"])["totals"].tolist() == [127, 127]
    assert env.view("player_1").totals == (300, 127)


def test_sizes_depend_on_the_number_of_players_alone():
    kinds = ("compact", "history", "state")
    sizes = [[Layout(players, kind).size for kind in kinds] for players in (2, 3, 4)]
    assert sizes == [[493, 573, 653], [659, 739, 859], [825, 905, 1065]]
    assert scopa_env.env(variant="scopone", teams=False, observation="compact").layout.size == 825
