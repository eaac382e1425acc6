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


@pytest.mark.parametrize("moves", [0, 6])
def test_no_card_is_likelier_until_someone_else_has_played_from_their_hand(moves):
    belief = belief_of(load("champion"), played(moves=moves).view())
    assert (belief.source, belief.likeliest(1)) == ("unplayed", [])
    assert len(set(belief.chances[1].values())) == 1


def test_the_cards_named_likeliest_do_not_come_from_the_seed():
    named = 0
    for moves in range(1, 30):
        view = played(moves=moves).view()
        one, other = (belief_of(load(f"champion:seed={seed}"), view) for seed in (1, 2))
        cards, chances = one.likeliest(1 - view.seat), other.chances[1 - view.seat]
        assert set(cards) == set(sorted(chances, key=chances.get, reverse=True)[: len(cards)])
        named += bool(cards)
    assert named
