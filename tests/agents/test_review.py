import numpy as np
import pytest

from scopa_agents import load
from scopa_agents.review import Reviewer
from scopa_env import Game, IllegalMove, Move, ScopaError
from scopa_env.records import Record
from tests.support.games import played, record_of_blunder


class CountsCards:
    def act(self, view):
        return max(view.legal_moves, key=lambda move: len(move.taken))

    def move_values(self, view):
        return {move: float(len(move.taken)) for move in view.legal_moves}


class Remembers:
    def reset(self, seed):
        self.seats, self.turns = set(), 0

    def act(self, view):
        self.seats.add(view.seat)
        assert (len(self.seats), self.turns) == (1, len(view.history) // view.rules.players)
        self.turns += 1
        return view.legal_moves[0]


def test_a_cost_is_the_gap_between_the_best_value_and_that_of_the_move_played():
    record = Record.from_game(played("scopone"))
    verdicts = Reviewer(CountsCards()).review(record, seats=[1])
    choices = [view for view, _ in record.decisions() if len(view.legal_moves) > 1]
    assert [each.view for each in verdicts] == [view for view in choices if view.seat == 1]
    assert any(each.cost for each in verdicts)
    for each in verdicts:
        most = max(len(move.taken) for move in each.view.legal_moves)
        assert each.played == record.moves[each.index]
        assert each.cost == most - len(each.played.taken)
        assert (each.preferred == each.played) == (each.cost == 0)


@pytest.mark.parametrize("agent", ["ismcts", "greedy"])
def test_passing_up_a_scopa_with_the_settebello_is_found_costly(agent):
    (verdict,) = Reviewer(agent).review(record_of_blunder())
    assert verdict.preferred == Move.parse("10cx7d+1c+1s+1b")
    assert verdict.cost > 1.5
    assert [verdict] == Reviewer(agent).review(record_of_blunder())


def test_one_unlucky_playout_does_not_make_a_sound_move_look_ruinous():
    view = played(moves=13).view()
    agent = load("ismcts:iterations=2000")
    values = np.array([list(agent.move_values(view).values()) for _ in range(20)])
    assert np.ptp(values, axis=0).max() < 1


def test_an_agent_agrees_with_its_own_game():
    game, greedy = Game(seed=1), load("greedy")
    while not game.over:
        game.play(greedy.act(game.view()))
    verdicts = Reviewer("greedy", appraiser=CountsCards()).review(Record.from_game(game))
    assert {(each.played == each.preferred, each.cost) for each in verdicts} == {(True, 0)}


def test_each_seat_has_its_own_agent_which_is_shown_every_turn():
    reviewer = Reviewer(Remembers(), appraiser=CountsCards())
    for seed in (1, 2):
        verdicts = reviewer.review(Record.from_game(played("scopone", seed)))
        assert {each.view.seat for each in verdicts} == {0, 1, 2, 3}


def test_bad_input_is_refused():
    class Cheats:
        def act(self, view):
            return Move(view.unseen[0])

    with pytest.raises(IllegalMove, match="not in the hand"):
        Reviewer(Cheats(), appraiser=CountsCards()).review(record_of_blunder())
    with pytest.raises(ScopaError, match="move_values"):
        Reviewer("greedy", appraiser="random")
    with pytest.raises(ScopaError, match="from 0 to 1"):
        Reviewer(CountsCards()).review(record_of_blunder(), seats=[2])


def following_the_hints(reviewer, seed):
    game = Game("scopa", seed)
    while not game.over:
        game.play(reviewer.advise(game.view()).preferred)
    return Record.from_game(game)


def test_a_review_has_the_values_of_the_hint_whatever_was_asked_before():
    record, adviser = Record.from_game(played()), Reviewer("ismcts:iterations=100")
    verdicts = Reviewer("ismcts:iterations=100").review(record)
    for each in reversed(verdicts):
        values = adviser.advise(each.view).values
        assert each.cost == max(values.values()) - values[each.played]
    assert any(each.is_mistake for each in verdicts)


def test_a_cost_within_the_noise_is_no_mistake():
    """A rough search with another seed often disagrees with the hints, and is seldom sure."""
    verdicts = []
    for seed in range(4):
        record = following_the_hints(Reviewer("ismcts:iterations=30", seed=1), seed)
        verdicts += Reviewer("ismcts:iterations=30", seed=2).review(record)
    assert sum(each.cost >= 0.1 for each in verdicts) >= 10
    assert sum(each.is_mistake for each in verdicts) <= 2


def test_an_adviser_with_a_memory_is_shown_each_earlier_turn_once():
    turns = [view for view, _ in Record.from_game(played()).decisions() if view.seat == 0]
    reviewer = Reviewer(Remembers(), appraiser=CountsCards())
    for at in (3, 3, 4, 9):
        assert reviewer.advise(turns[at], turns[:at]).preferred == turns[at].legal_moves[0]
