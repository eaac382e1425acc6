"""The solver beside a plain best response that walks every deck with `Game`."""

import functools
import itertools
import pickle
import random
import sys
from collections import defaultdict

import numpy as np
import pytest

from scopa_agents import PolicyAgent, arena, load, solving
from scopa_agents.solving.subgames import openings
from scopa_env import (
    Game,
    IllegalMove,
    Move,
    Rules,
    ScopaError,
    sample_game,
    to_position,
    view_from_position,
)
from scopa_env.cards import to_bits
from tests.support import reference
from tests.support.games import after, best_play, played

TINY = Rules.preset("scopa_tiny")
solved = functools.cache(solving.solve)


class Uniform:
    def act(self, view):
        raise AssertionError("an agent that tells its probabilities is not asked to move")

    def move_probabilities(self, view):
        return dict.fromkeys(view.legal_moves, 1 / len(view.legal_moves))


class Secretive:
    def reset(self, seed):
        self.chance = random.Random(seed)

    def act(self, view):
        return self.chance.choice(view.legal_moves)


def leaders_margin(game):
    return game.margins[0]


def orders(cards, hand):
    """Every way to deal these cards, `hand` at a time."""
    if not cards:
        yield ()
    for first in itertools.combinations(cards, hand) if cards else ():
        for rest in orders([card for card in cards if card not in first], hand):
            yield first + rest


def every_deck(game):
    """A game at the start of a deal, under each way that its hands and its stock could lie."""
    rules, moves = game.rules, [move for _, move in game.view().history]
    deck = game.raw_state["deck"][0, : rules.deck_size].tolist()
    known = rules.table_size + len(moves)
    for rest in orders(deck[known:], rules.hand_size):
        twin = Game(rules, 0, [[*deck[:known], *rest]])
        for move in moves:
            twin.play(move)
        yield twin


def plain_response(worlds, seat, chances_of):
    """The best margin for a seat, summed over `(game, weight)` pairs that are all at one play."""
    if worlds[0][0].over:
        return sum(weight * game.margins[seat] for game, weight in worlds)
    if worlds[0][0].seat != seat:
        later = [
            (after(game, move), weight * chance)
            for game, weight in worlds
            for move, chance in chances_of(game.view()).items()
            if chance
        ]
        return plain_response(later, seat, chances_of)
    alike = defaultdict(list)
    for game, weight in worlds:
        alike[game.view()].append((game, weight))
    return sum(
        max(
            plain_response([(after(game, move), w) for game, w in group], seat, chances_of)
            for move in view.legal_moves
        )
        for view, group in alike.items()
    )


def plain_margins(games, agent):
    """What a best response wins as the leader, and as the dealer."""
    chances_of = getattr(agent, "move_probabilities", lambda view: {agent.act(view): 1})
    games = list(games)
    worlds = [(game, 1 / len(games)) for game in games]
    return [plain_response(worlds, seat, functools.cache(chances_of)) for seat in range(2)]


@pytest.mark.parametrize(
    ("variant", "value", "decisions"), [("scopa_tiny", -1.368, 196), ("scopa_mini", -0.891, 9500)]
)
def test_the_presets_have_their_known_values(variant, value, decisions):
    solution = solved(variant)
    assert (solution.value, solution.decisions) == (pytest.approx(value, abs=6e-4), decisions)
    assert solution.exploitability <= 1e-4


def assert_plain_response_agrees(game):
    solution = solving.solve(game, tolerance=1e-3)
    leading, dealing = plain_margins(every_deck(game), solution.agent)
    assert (leading - dealing) / 2 == pytest.approx(solution.value, abs=1e-6)
    assert (leading + dealing) / 2 == pytest.approx(solution.exploitability, abs=1e-6)
    assert solution.exploitability <= 1e-3 < solution.decisions


def test_over_three_deals_a_plain_best_response_wins_the_value_and_no_more():
    game, greedy = played(Rules(capture="fifteen", hand_size=1), 2, moves=30), load("greedy")
    assert_plain_response_agrees(game)
    expected = sum(plain_margins(every_deck(game), greedy)) / 2
    assert solving.exploitability(greedy, game) == pytest.approx(expected)


@pytest.mark.slow
def test_with_hidden_hands_a_plain_best_response_wins_the_value_and_no_more():
    rules = Rules.preset("escoba", target=None, hand_size=2, misere=True)
    assert_plain_response_agrees(played(rules, 3, moves=28))


def test_every_opening_table_counts_with_its_sweep():
    rules = Rules.preset("escoba", target=None, suits=2, ranks=4, hand_size=1, table_size=6)
    tables = itertools.combinations(rules.cards, 6)
    starts = [Game(rules, 0, [[*each, *set(rules.cards) - set(each)]]) for each in tables]
    assert any(game.view().opening_sweep for game in starts)
    ends = [best_play(game, 0, leaders_margin) for start in starts for game in every_deck(start)]
    assert solving.solve(rules).value == pytest.approx(sum(ends) / len(ends))


def test_tables_that_are_dealt_again_do_not_count():
    rules = Rules(ranks=3, hand_size=1, table_size=8)
    tables = itertools.combinations(rules.cards, 8)
    stand = [to_bits(table) for table in tables if not reference.must_redeal(table, rules)]
    assert openings(rules)["table"].tolist() == stand
    assert len(stand) == 288


def test_the_last_deal_is_solved_for_the_hands_that_both_players_know():
    game = played(Rules(hand_size=4, table_size=0), moves=32)
    assert solving.solve(game).value == best_play(game, 0, leaders_margin)


def test_a_solution_owes_nothing_to_hidden_cards_and_serves_either_leader():
    game = played(Rules.preset("scopa_tiny", target=30), moves=8)
    assert game.view().leader == 1
    for twin in (game, sample_game(game.view(), seed=1)):
        assert solving.solve(twin).value == solved("scopa_tiny").value
    assert solving.exploitability(solved("scopa_tiny").agent, game) <= 1e-4


def test_the_solution_plays_in_the_arena_and_is_not_beaten():
    agent = pickle.loads(pickle.dumps(solved("scopa_tiny").agent))
    assert arena.match(agent, "greedy", TINY, deals=4000, seed=1).interval[0] > 0


def test_in_mid_move_the_solution_weighs_the_moves_that_are_still_open():
    agent, checked = solved("scopa_mini").agent, 0
    for seed in range(60):
        view = played("scopa_mini", seed, moves=1).view()
        if len(view.legal_moves) == 3:
            whole = agent.move_probabilities(view)
            rest = agent.move_probabilities(view_from_position(f"{to_position(view)} skipped=1"))
            share = 1 - whole[view.legal_moves[0]]
            assert tuple(rest) == view.legal_moves[1:]
            assert {move: share * rest[move] for move in rest} == pytest.approx(
                {move: whole[move] for move in rest}, abs=1e-6
            )
            checked += 1
    assert checked


def test_more_iterations_leave_less_to_exploit():
    first, later = (solving.solve(TINY, tolerance=0, iterations=count) for count in (2, 20))
    assert (first.iterations, later.iterations) == (2, 20)
    assert first.exploitability > 5 * later.exploitability
    assert solving.exploitability(first.agent, TINY) == pytest.approx(first.exploitability)


def test_an_agent_that_draws_without_telling_looks_less_exploitable_with_more_samples():
    true = solving.exploitability(Uniform(), TINY)
    once, often = (solving.exploitability(Secretive(), TINY, samples) for samples in (1, 16))
    assert solving.exploitability("random", TINY) == pytest.approx(true)
    assert once - 0.02 > often == pytest.approx(true, abs=0.03)


class Unseeded(Secretive):
    def reset(self, seed):
        super().reset(0)


class Moody:
    """Draws once a game."""

    def reset(self, seed):
        self.place = random.Random(seed).choice([0, -1])

    def act(self, view):
        return view.legal_moves[self.place]


def drawing_inside(observations, masks, chance=np.random.default_rng(0)):  # noqa: B008
    return (masks * chance.uniform(1, 2, masks.shape)).argmax(axis=-1)


@pytest.mark.parametrize(
    "agent",
    [
        Secretive(),
        Unseeded(),
        Moody(),
        "ismcts:iterations=3",
        PolicyAgent(drawing_inside, "compact", batched=True),
    ],
    ids=["secretive", "unseeded", "moody", "ismcts", "policy"],
)
def test_an_agent_that_draws_without_telling_gets_no_exact_figure(agent):
    with pytest.raises(ScopaError, match=r"no exact figure.*--samples"):
        solving.exploitability(agent, TINY)


@pytest.mark.parametrize("batched", [True, False])
def test_a_policys_own_probabilities_are_used(batched):
    policy = PolicyAgent(lambda _, masks: masks, "compact", batched=batched, sample=True)
    assert solving.exploitability(policy, TINY) == pytest.approx(
        solving.exploitability("random", TINY)
    )


def test_a_network_is_measured_at_the_temperature_that_it_plays_at():
    class Acting:
        act = load("ppo").act

    class Telling(Uniform):
        move_probabilities = load("ppo").move_probabilities.__call__

    best, drawing = (solving.exploitability(spec, TINY) for spec in ("ppo", "ppo:temperature=1"))
    assert best == pytest.approx(solving.exploitability(Acting(), TINY))
    assert drawing == pytest.approx(solving.exploitability(Telling(), TINY), abs=1e-5)
    assert best != pytest.approx(drawing, abs=1e-4)


def test_a_program_is_measured_as_its_python_twin_is(tmp_path):
    class First:
        def act(self, view):
            return view.legal_moves[0]

    bot = tmp_path / "first.py"
    bot.write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    move = json.loads(line).get('view', {}).get('legal_moves', [0])[0]\n"
        "    print(json.dumps({'protocol': 1, 'ready': True, 'move': move}), flush=True)\n"
    )
    game = played(moves=30)
    found = solving.exploitability(f"exec:{sys.executable} {bot}", game)
    assert found == solving.exploitability(First(), game) > 0


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("scopa", "too large to solve.*GB of memory"),
        (Rules(suits=2, ranks=8, hand_size=2), "too large to solve"),
        (Rules(hand_size=18), "too large to solve"),
        (Game(seed=1), "too large to solve"),
        ("scopone", "two players, not 4"),
        ("escoba", "one round, not a game to 21"),
        (played(TINY, moves=1), "starts at a deal"),
        (played(TINY), "the game is over"),
    ],
    ids=str,
)
def test_what_cannot_be_solved_is_refused_with_the_cause(rules, cause):
    for attempt in (solving.solve, functools.partial(solving.exploitability, "greedy")):
        with pytest.raises(ScopaError, match=cause):
            attempt(rules)


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        (lambda view: {view.legal_moves[0]: 0.5}, ScopaError, "sum to 1"),
        (lambda view: {view.legal_moves[0]: float("nan")}, ScopaError, "sum to 1"),
        (lambda view: {Move("7d"): 1}, IllegalMove, "7d"),
        (lambda view: [0.5, 0.5], TypeError, "a dict by move"),
    ],
)
def test_unsound_probabilities_are_refused(answer, error, cause):
    agent = Uniform()
    agent.move_probabilities = answer
    with pytest.raises(error, match=cause):
        solving.exploitability(agent, TINY)


def test_the_memory_that_counts_is_the_containers(monkeypatch):
    monkeypatch.setattr("scopa_agents.solving.subgames.available_memory", lambda: 10**6)
    with pytest.raises(ScopaError, match=r"0\.001 GB is free"):
        solving.solve("scopa_mini")


def test_a_solution_refuses_a_position_that_it_does_not_hold():
    with pytest.raises(ScopaError, match="a solution of Rules"):
        solved("scopa_tiny").agent.act(Game("scopa_mini", 1).view())
    rules = Rules(hand_size=2)
    with pytest.raises(ScopaError, match="does not hold this position"):
        solving.solve(played(rules, moves=28)).agent.act(Game(rules, 1).view())
