"""OpenSpiel is imported inside the tests, so that `make test` runs without it."""

import itertools
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from scopa_agents import arena, solving
from scopa_env import IllegalMove, Rules, ScopaError, observe
from tests.support import reference
from tests.support.games import played
from tests.support.setups import random_rules

pytestmark = pytest.mark.slow


@pytest.fixture
def pyspiel():
    import pyspiel

    import scopa_env.openspiel  # noqa: F401

    return pyspiel


def load_game(rules):
    from scopa_env import openspiel

    return openspiel.load_game(rules)


def random_states(game, seed):
    state, rng = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        yield state
        if state.is_chance_node():
            state = state.child(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        else:
            state = state.child(rng.choice(state.legal_actions()))
    yield state


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"variant": "scopa_tiny"},
        {"variant": "scopone"},
        {"variant": "escoba", "players": 3, "rules": "target=5 most_sevens=false"},
    ],
    ids=str,
)
def test_it_passes_openspiels_own_check(pyspiel, parameters):
    game = pyspiel.load_game("python_scopa", parameters)
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)
    assert (
        pyspiel.load_game(str(game)).rules == pickle.loads(pickle.dumps(game)).rules == game.rules
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_rules_are_played_as_the_reference_plays_them(pyspiel, seed):
    rules = random_rules(random.Random(seed), longest_target=4)
    game = load_game(rules)
    pyspiel.random_sim_test(game, num_sims=1, serialize=False, verbose=False)
    states = list(random_states(game, seed))
    steps = [(a.is_chance_node(), b.history()[-1]) for a, b in itertools.pairwise(states)]
    dealt = [action for is_chance, action in steps if is_chance]
    expected = reference.ReferenceGame(rules, np.reshape(dealt, (-1, rules.deck_size)).tolist())
    for finished in states[-1].node.game.rounds:
        for move in finished.moves:
            expected.play((move.card, move.taken))
    sides = map(rules.side_of, range(rules.players))
    margins = [reference.margin(expected.totals, side, rules) for side in sides]
    assert (game.rules, expected.over) == (rules, True)
    assert states[-1].returns() == pytest.approx(margins)


def test_every_table_that_stands_is_as_likely():
    rules, chances = Rules(ranks=3, hand_size=1, table_size=6), {}

    def deal(state, chance):
        if len(state.history()) == rules.table_size:
            chances[tuple(state.history())] = chance
            return
        for card, share in state.chance_outcomes():
            deal(state.child(card), chance * share)

    deal(load_game(rules).new_initial_state(), 1.0)
    tables = itertools.combinations(rules.cards, rules.table_size)
    stand = [table for table in tables if not reference.must_redeal(table, rules)]
    assert chances == pytest.approx(dict.fromkeys(stand, 1 / len(stand)))
    assert len(stand) == 924 - 3 * 28


@pytest.mark.parametrize(
    "rules", ["scopa_a_15", Rules.preset("escoba", players=4, target=6)], ids=str
)
def test_a_resampled_state_looks_the_same_to_its_seat(rules):
    rng, changed = random.Random(1), 0
    for state in random_states(load_game(rules), seed=1):
        if not state.is_chance_node():
            seat = rng.randrange(state.num_players())
            twin = state.resample_from_infostate(seat, rng.random)
            assert twin.information_state_string(seat) == state.information_state_string(seat)
            assert twin.information_state_tensor(seat) == state.information_state_tensor(seat)
            assert twin.observation_string(seat) == state.observation_string(seat)
            assert twin.legal_actions(seat) == state.legal_actions(seat)
            changed += twin.history() != state.history()
    assert changed > 20


def test_resampling_deals_the_hidden_hand_uniformly():
    state = next(
        each for each in random_states(load_game("scopa_mini"), 1) if not each.is_chance_node()
    )
    rng = random.Random(1)
    hands = Counter(state.resample_from_infostate(0, rng.random).view(1).hand for _ in range(600))
    assert set(hands) == set(itertools.combinations(state.view(0).unseen, 2))
    assert stats.chisquare(list(hands.values())).pvalue > 1e-3


def test_strings_and_tensors_tell_the_same_states_apart():
    game, seen = (
        load_game(Rules(suits=3, ranks=3, table_size=5, hand_size=2, single_first=False)),
        set(),
    )
    for seed in range(400):
        for state in random_states(game, seed):
            if state.is_player_node():
                seen.add(
                    (state.information_state_string(), tuple(state.information_state_tensor()))
                )
                if not state.node.begun:
                    assert (
                        state.observation_tensor()
                        == observe(state.view(), "compact")["observation"].tolist()
                    )
    strings, tensors = map(set, zip(*seen, strict=True))
    assert len(strings) == len(tensors) == len(seen)
    assert any("choosing" in text for text in strings)


def test_a_playthrough_is_written_and_replays(pyspiel, tmp_path):
    from absl import flags
    from open_spiel.python.algorithms import generate_playthrough

    flags.FLAGS.mark_as_parsed()
    text = generate_playthrough.playthrough("python_scopa(variant=scopa_tiny)", None, seed=1)
    assert "IsTerminal() = True" in text
    (tmp_path / "scopa.txt").write_text(text, "utf-8")
    assert generate_playthrough.replay(str(tmp_path / "scopa.txt")) == (text, text)


def test_mistakes_are_refused_with_the_cause(pyspiel):
    with pytest.raises(ScopaError, match="did you mean 'napola'"):
        pyspiel.load_game("python_scopa", {"rules": "napoli=true"})
    state = load_game("scopa_tiny").new_initial_state()
    with pytest.raises(IllegalMove, match="chance cannot deal card 9"):
        state.apply_action(9)
    for card in (0, 1, 2, 3):
        state.apply_action(card)
    with pytest.raises(IllegalMove, match=r"legal ones, \[0, 1\]"):
        state.apply_action(2)


@pytest.fixture(scope="module")
def tiny_in_cpp():
    """The tree in Gambit's format, so that OpenSpiel's algorithms need not call into Python.

    With it comes one of our states for each information set, by its player and number.
    """
    import pyspiel

    lines, numbers, states = ['EFG 2 R "" { "0" "1" }'], [{}, {}], {}

    def write(state):
        if state.is_terminal():
            lines.append('t "" {} "" {{ {} {} }}'.format(len(lines), *state.returns()))
        elif state.is_chance_node():
            outcomes = " ".join(f'"{card}" {p:.17f}' for card, p in state.chance_outcomes())
            lines.append(f'c "" {len(lines)} "" {{ {outcomes} }} 0')
        else:
            player = state.current_player()
            known = numbers[player]
            number = known.setdefault(state.information_state_string(), len(known) + 1)
            states[player, number] = state
            actions = " ".join(f'"{action}"' for action in state.legal_actions())
            lines.append(f'p "" {player + 1} {number} "" {{ {actions} }} 0')
        for action in state.legal_actions():
            write(state.child(action))

    write(load_game("scopa_tiny").new_initial_state())
    return pyspiel.load_efg_game("\n".join(lines)), states


def test_openspiels_exploitability_is_ours(pyspiel, tiny_in_cpp):
    from scopa_agents.openspiel import AgentPolicy

    (game, states), agent = tiny_in_cpp, solving.solve("scopa_tiny", iterations=3).agent
    policy, table, waiting = (
        AgentPolicy(load_game("scopa_tiny"), agent),
        {},
        [game.new_initial_state()],
    )
    while waiting:
        state = waiting.pop()
        waiting += map(state.child, state.legal_actions())
        if state.is_player_node() and (key := state.information_state_string()) not in table:
            ours = states[state.current_player(), int(key.split("-")[2])]
            probs = policy.action_probabilities(ours)
            table[key] = [(a, probs[int(state.action_to_string(a))]) for a in state.legal_actions()]
    theirs = pyspiel.exploitability(game, table)
    assert theirs == pytest.approx(solving.exploitability(agent, "scopa_tiny"), abs=1e-6)
    assert theirs > 0.01


def test_openspiels_cfr_finds_our_value(pyspiel, tiny_in_cpp):
    game, _ = tiny_in_cpp
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(30):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    value = pyspiel.expected_returns(game.new_initial_state(), policy, -1, True)[0]
    assert value == pytest.approx(solving.solve("scopa_tiny").value, abs=0.005)


def test_a_state_fits_the_view_that_it_was_made_from():
    from scopa_env.openspiel import state_from_view

    for moves in (0, 7, 36 + 5):
        view = played(Rules(players=3, target=30), moves=moves).view()
        state = state_from_view(view, seed=1)
        assert state.current_player() == (view.seat - view.leader) % 3
        for name in ("hand", "table", "unseen", "legal_moves"):
            assert getattr(state.view(), name) == getattr(view, name)


def test_openspiels_ismcts_plays_in_the_arena_and_repeats():
    from scopa_agents.openspiel import Ismcts

    assert arena.match(Ismcts(20), "random", "scopa_tiny", deals=100, seed=1).interval[0] > 0
    spec, rules = "scopa_agents.openspiel:Ismcts:simulations=5", Rules.preset("escoba", target=4)
    assert len({arena.match(spec, "greedy", rules, deals=2, seed=1).margin for _ in range(2)}) == 1
