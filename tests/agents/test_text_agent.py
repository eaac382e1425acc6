import copy
import json
import pickle
import re

import pytest

from scopa_agents import TextAgent, arena, evaluate
from scopa_agents.replies import read_reply
from scopa_env import Game, IllegalMove, Move, ScopaError, sample_game
from tests.support.games import played

LEGAL = [Move.parse(move) for move in ("2s", "7dx3c+4s", "7dx1b+6b", "10cx10b")]


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("2s", "2s"),
        ("2S.", "2s"),
        (" `7dx3c+4s`\n", "7dx3c+4s"),
        ("Move: 7d x 4s + 3c.", "7dx3c+4s"),
        ("**Move:** **7d\u00d71b+6b**", "7dx1b+6b"),
        ('```json\n{"reason": "2s is weak", "move": "10cx10b"}\n```', "10cx10b"),
        ("7dx3c+4s takes more, but 2s is safe.\n\nMove:\n2s", "2s"),
        ("Move: 2s\nWait, that leaves a sweep.\nFinal answer: 10cx10b", "10cx10b"),
        ("<think>Move: 2s? No.</think>10cx10b", "10cx10b"),
        ("2s is poor. <answer>10c</answer>", "10cx10b"),
        (r"Not 2s here: $\boxed{7dx1b+6b}$", "7dx1b+6b"),
        ("7dx3c+4s (take 3c + 4s with 7d)", "7dx3c+4s"),
        ("Take the 1b and the 6b with the 7d!", "7dx1b+6b"),
        ("I play the seven of coins to capture the 3 of cups and the 4 of swords.", "7dx3c+4s"),
        ("If I play 2s, it can be taken. So I\u2019ll play 10c, rather than 7d.", "10cx10b"),
        ("10cx10b\n\nLaying 2s would leave the 10b to my opponent.", "10cx10b"),
        ("With 3c and 10b on the table, lay 2s", "2s"),
        ("One move: 2s. But that leaves the 10b.\nMove: 10cx10b", "10cx10b"),
        # The shapes of SmolLM2-135M-Instruct's replies.
        ("Move: 2s\n\nYour legal move: 10c\n\nYour opponent's legal move: 1", "2s"),
        ("Move: 10cx10b\n\nYou take 2c with 2d, and the table ends with", "10cx10b"),
        ("The best move is 10c, as 2s takes nothing.", "10cx10b"),
    ],
)
def test_a_reply_is_read_as_it_is_meant(reply, move):
    assert read_reply(reply, LEGAL) == Move.parse(move)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("", "none of your moves"),
        ("I won't play 2s.", "none of your moves"),
        ("<think>2s looks good, but", "none of your moves"),
        ("12s", "none of your moves"),
        ("Move: 7d", "several ways"),
        ("Move: 5b", "5b is not among"),
        ("2s is possible. Move: 7dx3c", "7dx3c is not among"),
        # SmolLM2-135M-Instruct's too: it runs on, or copies the list.
        ("Move: 2s\n\nYour legal move: 2s\n\nMove: 10cx10b\n", "more than one"),
        ("Move: Move:\n2s (lay 2s)\n10cx10b (take 10b with", "more than one"),
        ("Move: 2s or 10c", "more than one"),
        ("2s is safe, and 10cx10b takes a card.", "more than one"),
        ("2s\n7dx3c+4s\n7dx1b+6b\n10cx10b", "more than one"),
    ],
)
def test_a_reply_that_is_not_clear_is_not_guessed_at(reply, problem):
    with pytest.raises(IllegalMove, match=problem):
        read_reply(reply, LEGAL)


def legal_in(prompt):
    return re.findall(r"^(\S+) \((?:lay|take) ", prompt, re.MULTILINE)


def second_time(prompt):
    return f"Move: {legal_in(prompt)[-1]}." if "could not be used" in prompt else "Hello!"


class Last:
    def act(self, view):
        return view.legal_moves[-1]


@pytest.mark.parametrize("variant", ["scopa", "scopetta", "escoba"])
def test_the_prompt_has_the_seats_view_and_no_other_card(variant):
    agent, view = TextAgent(second_time), played(variant, 1, moves=9).view()
    prompt = agent.prompt(view)
    assert prompt == agent.prompt(sample_game(view, seed=5).view())
    assert legal_in(prompt) == list(map(str, view.legal_moves))
    assert ("add up to 15" in prompt) == (variant == "escoba")
    shown = set(re.findall(r"\d+[dcsb]", prompt))
    assert shown == set(map(str, set(view.rules.cards) - set(view.unseen)))


def test_it_asks_again_and_results_say_how_often(tmp_path):
    agent = TextAgent(second_time, name="slow")
    result = arena.match(agent, "greedy", deals=2, seed=1, out=tmp_path)
    assert result.margin == arena.match(Last(), "greedy", deals=2, seed=1).margin
    moves = agent.counts.moves
    assert result.replies == (agent.counts, (0, 0, 0)) and agent.counts == (moves, moves, 0)
    assert 40 < moves < 72  # a forced move is not asked for
    (note,) = result.notes
    assert f"slow was asked for {moves} moves, and again {moves} times" in note
    assert note in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "results.json").read_text())["replies"][0] == [moves, moves, 0]
    assert arena.match(agent, "greedy", deals=2, seed=1, out=tmp_path).notes == [note]


def test_without_a_usable_reply_it_draws_by_its_seed():
    agent = TextAgent(lambda prompt: None, attempts=2)
    first, again = (arena.match(agent, "greedy", deals=3, seed=1) for _ in range(2))
    assert (first.margins == again.margins).all()
    assert first.replies[0] == (first.replies[0].moves,) * 3 > (0, 0, 0)
    assert "drawn at random" in evaluate(agent, deals=2).notes[-1]


@pytest.mark.slow
def test_its_counts_come_back_from_its_own_process():
    agents = [TextAgent(lambda prompt: "", name="mute"), "greedy"]
    notes = arena.tournament(agents, "scopa_mini", deals=2, seed=1, workers=1).notes
    (note,) = (each for each in notes if each.startswith("mute was asked"))
    moves, retries, failures = map(int, re.findall(r"\d+", note))
    assert 2 * moves == retries == 2 * failures > 0


def test_its_seats_share_the_model_and_it_can_be_pickled():
    class Model:
        def __call__(self, prompt):
            return ""

    agent = TextAgent(Model())
    assert copy.deepcopy(agent).reply is agent.reply
    twin, view = pickle.loads(pickle.dumps(TextAgent(second_time, 2, "mine"))), Game(seed=1).view()
    assert (twin.act(view), twin.name, twin.counts) == (view.legal_moves[-1], "mine", (1, 1, 0))


def test_mistakes_in_its_use_are_named():
    with pytest.raises(ScopaError, match="reply must be a function"):
        TextAgent("gpt")
    with pytest.raises(ScopaError, match="must be text, not dict"):
        TextAgent(lambda prompt: {"content": "2s"}).act(Game(seed=1).view())
