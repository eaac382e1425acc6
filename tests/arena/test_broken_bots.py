import math

import psutil
import pytest

from scopa_agents import arena
from scopa_env import records
from tests.support.arena import FirstMove, is_running, needs_posix, pids_in, unruly, wait_until

# Of the six seeds that `a` gets in three deals against `greedy`, one is a multiple of this.
SOMETIMES = 4


def play(*agents, deals=6, **settings):
    return arena.tournament(agents, None, deals, **{"seed": 1, "workers": 1} | settings)


def standing(result, name):
    return next(each for each in result.standings if each.name == name)


@pytest.mark.parametrize(
    ("habit", "kind", "reason"),
    [
        ("raise", "exit", "exited with status 1"),
        ("exit", "exit", "exited with status 3"),
        pytest.param("fork_and_exit", "exit", "exited with status 3", marks=needs_posix),
        pytest.param("kill", "exit", "signal 9", marks=needs_posix),
        ("hang", "time", "took over 1 s for a move"),
        pytest.param("fork_and_hang", "time", "took over 1 s for a move", marks=needs_posix),
        ("flood", "output", "more than 1 MB"),
        ("flood_errors", "output", "more than 1 MB"),
        ("nonsense", "answer", "not JSON"),
        ("nested", "answer", "not JSON"),
        ("wrong_key", "answer", 'key "move"'),
        ("wrong_type", "answer", "must be text"),
        ("no_card", "answer", "is not a card"),
        ("error", "crash", "gave up"),
        ("illegal", "illegal", "is not in the hand"),
    ],
)
def test_a_failure_forfeits_that_game_and_the_bot_is_restarted(habit, kind, reason, tmp_path):
    children, pids = psutil.Process().children(), tmp_path / "pids"
    move_time = 1 if kind == "time" else 60
    bot = unruly(habit, SOMETIMES, pids, name="a")
    result = play(bot, "greedy", deals=3, move_time=move_time, trust=True)
    (forfeit,) = result.forfeits
    assert (forfeit.bot, forfeit.opponent, forfeit.kind) == ("a", "greedy", kind)
    assert reason in forfeit.reason
    assert "misbehave" in forfeit.output or habit == "flood_errors"
    assert standing(result, "a").games == 6
    assert len(pids_in(pids)) == 2 + ("fork" in habit) + (habit == "kill")
    assert psutil.Process().children() == children
    wait_until(lambda: not any(map(is_running, pids_in(pids))), seconds=10)


@pytest.mark.parametrize("habit", ["chatter", "last_word"])
def test_what_is_not_a_failure_costs_nothing(habit):
    assert not play(unruly(habit, SOMETIMES, name="a"), "greedy", deals=3).forfeits


def test_a_forfeit_is_the_worst_loss_that_the_rules_allow(tmp_path):
    settings = {"deals": 20, "out": tmp_path, "withdraw_after": 0, "fresh_decks": False}
    result = play(unruly("exit", 7, name="a"), "greedy", **settings)
    margins = arena.match(FirstMove(), "greedy", deals=20, seed=1).margins
    bot, kept = standing(result, "a"), list(records.read(tmp_path / "forfeits.jsonl"))
    assert result.pairings[0].forfeited_deals == len({each.deal for each in result.forfeits}) > 1
    assert any("worst loss that the rules allow: by 24" in note for note in result.notes)
    for forfeit, record in zip(result.forfeits, kept, strict=True):
        margins[forfeit.deal, forfeit.game] = -24
        assert record.forfeit.reason == forfeit.reason
        assert record.game().seat == forfeit.seat == record.players.index("a")
        assert record.metadata["seeds"][forfeit.seat] % 7 == 0
    assert bot.margin == pytest.approx(margins.mean())
    assert (bot.wins, bot.losses) == ((margins > 0).sum(), (margins < 0).sum())
    assert bot.forfeits == len(kept)
    assert result.pairings[0].verdict.endswith(f"a forfeited {len(kept)} of the games.")


def test_a_clock_limits_the_whole_game():
    (forfeit, *_) = play(unruly("slow"), "greedy", deals=1, game_time=0.3).forfeits
    assert forfeit.reason == "used up its 0.3 s for the game"


def test_a_bot_that_keeps_failing_leaves_everyones_figures(tmp_path):
    agents = [unruly("illegal", 2), unruly("exit", 15), "greedy"]
    result = play(*agents, deals=30, out=tmp_path)
    without = play(*agents[1:], deals=30)
    assert [each.bot for each in result.withdrawn] == ["illegal"]
    assert "is not in the hand" in result.withdrawn[0].reason
    assert (result.standings, result.pairings) == (without.standings, without.pairings)
    assert result.complete
    assert play(*agents, deals=30, workers=2) == result == arena.read_results(tmp_path)


def test_a_bot_that_loses_everything_by_forfeit_still_has_a_rating():
    loser = play(unruly("exit"), "greedy", withdraw_after=0).standings[-1]
    assert loser.losses == loser.forfeits == 12
    assert all(map(math.isfinite, (loser.rating, *loser.rating_interval)))
    assert loser.margin == -24


@pytest.mark.parametrize(
    ("habit", "reason"), [("mute", "flushed"), ("future", "speaks protocol 2")]
)
def test_a_bot_that_cannot_start_is_withdrawn_at_once(habit, reason, tmp_path):
    start_time = 0.5 if habit == "mute" else 60
    result = play(unruly(habit), "greedy", start_time=start_time, out=tmp_path)
    assert reason in result.withdrawn[0].reason
    assert not result.standings
    assert "greedy has no games that count, and so no rating." in result.notes


def test_in_a_match_a_failure_is_an_error_that_names_the_bot():
    with pytest.raises(arena.BotError, match="exit: exited with status 3"):
        arena.match(unruly("exit"), "greedy")


PYTHON_BOT = """
import os, sys
from scopa_env import Move

class Bot:
    def reset(self, seed):
        self.is_bad_game = seed % {} == 0

    def act(self, view):
        print("thinking")
        if self.is_bad_game:
            {}
        return view.legal_moves[0]
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("deed", "kind", "reason"),
    [
        ("1 / 0", "crash", "ZeroDivisionError: division by zero (bot.py, line 12)"),
        ("input()", "crash", "EOFError"),
        ("sys.exit(4)", "exit", "status 4"),
        pytest.param("import ctypes; ctypes.string_at(0)", "exit", "signal 11", marks=needs_posix),
        ("while True: pass", "time", "took over 2 s"),
        ("print('x' * 1_000_001)", "output", "1 MB"),
        ("return None", "answer", "must return a Move"),
        ("return Move(view.unseen[0])", "illegal", "not in the hand"),
    ],
)
def test_python_bots_are_held_to_the_same(deed, kind, reason, tmp_path):
    (tmp_path / "bot.py").write_text(PYTHON_BOT.format(SOMETIMES, deed))
    result = play(f"a={tmp_path}/bot.py:Bot", "greedy", deals=3, move_time=2)
    (forfeit,) = result.forfeits
    assert standing(result, "a").games == 6
    assert forfeit.kind == kind
    assert reason in forfeit.reason
