import json

import pytest

from scopa_agents import arena, load
from scopa_agents.arena.results import plain
from scopa_env import Rules, ScopaError, records
from scopa_env.positions import view_from_position
from tests.support.arena import FirstMove, unruly
from tests.support.terminal import call_scopa

QUICK = "ismcts:iterations=200"


class LastMove:
    def act(self, view):
        return view.legal_moves[-1]


class CountsCards(FirstMove):
    def move_values(self, view):
        return {move: len(move.taken) for move in view.legal_moves}


class SpurnsTheSettebello:
    """As `greedy`, but for one blind spot."""

    def __init__(self):
        self.greedy = load("greedy")

    def reset(self, seed):
        self.greedy.reset(seed)

    def act(self, view):
        chosen = self.greedy.act(view)
        others = [move for move in view.legal_moves if "7d" not in map(str, move.taken)]
        return chosen if chosen in others or not others else others[0]


@pytest.mark.parametrize("rules", [Rules(target=3), Rules(players=3), Rules(players=4)], ids=repr)
def test_the_figures_are_those_of_the_positions_of_their_match(rules, tmp_path):
    agents = FirstMove(), LastMove()
    result = arena.compare(*agents, rules, 3, 1, appraiser=CountsCards(), top=4)
    games = arena.match(*agents, rules, 3, 1, record=tmp_path / "games").games
    views = [view for each in records.read(tmp_path / "games") for view, _ in each.decisions()]
    moves = [view.legal_moves for view in views if len(view.legal_moves) > 1]
    gains = [len(each[0].taken) - len(each[-1].taken) for each in moves]
    assert result.positions == result.differences == len(moves)
    assert result.gain == pytest.approx(sum(gains) / games / rules.sides)
    assert sum(kind.gain for kind in result.kinds) == pytest.approx(result.gain)
    assert result.kinds[0].count == sum(
        bool(each[0].taken and not each[-1].taken) for each in moves
    )
    assert [each[0].gain for each in result.costliest] == [min(gains), max(gains)]
    for each in result.costliest[0] + result.costliest[1]:
        view = view_from_position(each.position)
        assert each.moves == tuple(str(agent.act(view)) for agent in agents)


def test_a_blind_spot_is_found():
    result = arena.compare(SpurnsTheSettebello(), "greedy", deals=60, seed=1, appraiser=QUICK)
    assert 0 < result.share < 0.05
    assert result.gain_interval[1] < 0
    assert len(result.costliest[0]) == 5
    assert all("7d" in each.moves[1] and each.gain < -1 for each in result.costliest[0])


def test_agents_that_draw_lots_get_the_same_ones():
    result = arena.compare("random", "random", deals=3, appraiser=QUICK)
    assert (result.differences, result.costliest) == (0, ((), ()))


def test_a_failing_bot_and_a_wrong_appraiser_are_named():
    with pytest.raises(arena.BotError, match="exit: exited with status 3"):
        arena.compare("greedy", unruly("exit"), appraiser=QUICK)
    with pytest.raises(ScopaError, match="appraiser must be an agent with move_values"):
        arena.compare("greedy", "random", appraiser="greedy")


def test_the_command_prints_the_python_result(monkeypatch, capsys):
    command = ["compare", "greedy", "random", "--deals", 2, "--seed", 1, "--appraiser", QUICK]
    result = arena.compare("greedy", "random", deals=2, seed=1, appraiser=QUICK)
    assert json.loads(call_scopa(monkeypatch, capsys, *command, "--json")[1]) == plain(result)
    printed = call_scopa(monkeypatch, capsys, *command)[1]
    worst = result.costliest[1][0]
    assert f"in {result.differences} of {result.positions} positions" in printed
    assert f"it plays {worst.moves[1]}, where greedy plays {worst.moves[0]}" in printed
    assert worst.position in printed
