import numpy as np
import pytest

from scopa_agents import load
from scopa_agents.scripted.agents import GreedyAgent
from scopa_agents.seats import Seats
from scopa_env import Game, IllegalMove, Move, Rules
from scopa_env.cards import decode_move
from scopa_env.engine.core import start_games
from scopa_env.rules import blank_states

ROWS = np.arange(8)


def first_moves(agent):
    states = blank_states(Rules(), len(ROWS))
    start_games(ROWS, states, ROWS)
    seated = Seats(agent, Rules(), len(ROWS))
    seated.begin(ROWS, ROWS + 100)
    return [decode_move(code) for code in seated.moves(states, ROWS, ROWS).tolist()]


def test_each_slot_moves_as_an_agent_with_its_seed_would():
    agent, expected = load("random"), []
    for row in ROWS.tolist():
        agent.reset(row + 100)
        expected.append(agent.act(Game(seed=row).view()))
    assert first_moves("random") == expected


def test_each_slot_has_its_own_copy_and_sees_only_its_view():
    seen = []

    class Watcher:
        def act(self, view):
            seen.append((self, view))
            return view.legal_moves[0]

    original = Watcher()
    first_moves(original)
    assert len({id(agent) for agent, _ in seen} - {id(original)}) == len(ROWS)
    assert [view for _, view in seen] == [Game(seed=row).view() for row in ROWS.tolist()]


def test_a_subclass_that_overrides_act_has_it_called():
    class Contrary(GreedyAgent):
        def act(self, view):
            return view.legal_moves[-1]

    assert first_moves(Contrary()) == [Game(seed=row).legal_moves()[-1] for row in ROWS.tolist()]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(lambda view: "7d", "must return a Move"), (lambda view: Move(view.unseen[0]), "not in the")],
)
def test_a_wrong_answer_never_reaches_the_engine(answer, cause):
    class Wrong:
        act = staticmethod(answer)

    with pytest.raises(IllegalMove, match=cause):
        first_moves(Wrong())
