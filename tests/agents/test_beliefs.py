import pytest

from scopa_agents import load
from scopa_agents.review import belief_of
from scopa_env import Card, Game, Move, Rules
from tests.support.games import played
from tests.support.setups import deck_from

SOURCES = {"champion": "guesses", "ppo": "learned", "heuristic": "clues", "greedy": "counting"}


@pytest.mark.parametrize("agent", SOURCES)
def test_the_chances_add_up_to_each_hidden_hand(agent):
    view = played("scopone", moves=6).view()
    belief = belief_of(load(agent), view)
    assert belief.source == SOURCES[agent]
    assert set(belief.chances) == {0, 1, 3}
    for seat, chances in belief.chances.items():
        assert tuple(chances) == view.unseen
        assert sum(chances.values()) == pytest.approx(view.hand_counts[seat], abs=0.02)
    for card in view.unseen:
        assert sum(each[card] for each in belief.chances.values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("agent", "reads"), [("champion", True), ("ppo", True), ("greedy", False)])
def test_who_lets_a_sweep_go_is_thought_to_lack_the_card(agent, reads):
    game = Game(Rules(), decks=[deck_from("7d 1c 1s 1b 6c 6s 6b")])
    game.play(Move.parse("6c"))
    chances = belief_of(load(agent), game.view()).chances[0]
    assert (chances[Card.parse("10b")] < chances[Card.parse("5b")] / 2) == reads
