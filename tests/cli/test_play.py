import io
import os
import re
import sys

import pytest

from scopa_cli.terminal.play import moves_meant
from scopa_cli.terminal.screen import Commentary, Screen
from scopa_env import Game, Move, Rules, ScopaError, records, score_round, view_from_position
from scopa_env.text import settebello
from tests.support.games import played
from tests.support.setups import deck_from
from tests.support.terminal import run_scopa

QUICK = ("--opponent", "greedy", "--hint", "greedy", "--seed", "3")
# "1" is the first of the moves just listed; a stray "moves" or "1" only asks again.
FIRST_MOVES = "moves\n1\n" * 400
TWO_WAYS = "hand=7d,7c,9b table=3c,4s,3s,10d"


@pytest.fixture
def play(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(typed, *arguments, status=None):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed) if isinstance(typed, str) else typed)
        return run_scopa(monkeypatch, capsys, ["play", *QUICK, *arguments], status)

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("--variant", "scopone", "--partner", "random", "--seat", "1", "--deck", "french"),
        ("--players", "4", "--rule", "teams=false", "--rule", "napola=true", "--name", "N" * 90),
        ("--variant", "scopa_a_15", "--players", "3", "--rule", "target=none"),
    ],
    ids=" ".join,
)
def test_a_whole_game_is_played_scored_and_saved_within_80_columns(play, arguments):
    shown = play(FIRST_MOVES, "--record", "games.jsonl", *arguments)
    (record,) = records.read("games.jsonl")
    assert record.finished
    assert record.rules.target == (None if "target=none" in arguments else 11)
    assert max(map(len, shown.splitlines())) <= 80
    assert "\x1b" not in shown
    assert len(re.findall(r" (?:took .* with|laid) ", shown)) == len(record.moves)
    rounds = record.game().rounds
    assert shown.count("SCOPA!") == sum(sum(each.score.scope) for each in rounds)
    printed = [tuple(map(int, row.split())) for row in re.findall(r"This round(.*)", shown)]
    assert printed == [each.score.points for each in rounds]


def test_the_partner_sits_opposite(play):
    play("", "--players", "4", "--partner", "mate=random", "--seat", "3", "--record", "g.jsonl")
    assert next(records.read("g.jsonl")).players == ("greedy", "mate", "greedy", "You")


def test_no_hidden_card_is_shown(play):
    shown = play("hint\npiles\nmoves\n\n", "--seat", "1", "--record", "g.jsonl")
    view = next(records.read("g.jsonl")).game().view(1)
    named = set(re.findall(r"\b\d+[dcsb]\b", shown))
    assert named >= set(map(str, view.hand + view.table))
    assert not named & set(map(str, view.unseen))


def test_typos_ask_again_and_the_same_seed_deals_the_same_game(play):
    shown = play(
        "zz\n\n9\n7h\n8dx5d\n\x1b[2J\nmoves\n99\n\nsave /\nhint\n8\n", "--record", "g.jsonl"
    )
    for words in (
        "'zz' is no card and no command: your cards are 2d 5b 8d",
        "you hold no 9",
        "suit letters are Italian",
        "8d cannot take that",
        "'99' is not one of those",
        f"cannot write {os.sep}",
        "greedy would take 1b + 7s with 8d",
        "You took 1b + 7s with 8d",
    ):
        assert words in " ".join(shown.split())
    assert "\x1b" not in shown
    assert len(next(records.read("g.jsonl")).moves) == 2


class Interrupted(io.StringIO):
    def readline(self):
        if line := super().readline():
            return line
        raise KeyboardInterrupt


@pytest.mark.parametrize("ending", [str, lambda typed: typed + "quit\n2\n", Interrupted])
def test_leaving_is_clean_and_keeps_the_game(play, ending):
    assert "Arrivederci" in play(ending("save my game.jsonl\n8\n"))
    (record,) = records.read("my game.jsonl")
    assert (record.finished, len(record.moves)) == (False, 2)


@pytest.mark.parametrize("name", ["~games.jsonl", "\0"], ids=["no_such_user", "null"])
def test_a_slip_in_the_name_of_the_file_does_not_end_the_game(play, name):
    play(f"save {name}\nsave g.jsonl\n8\n")
    assert len(next(records.read("g.jsonl")).moves) == 2


def test_a_bot_that_fails_is_named_in_one_line_and_forfeits(play, tmp_path):
    (tmp_path / "failing.py").write_text("class Bot:\n    def act(self, view):\n        1 / 0\n")
    said = play("8\n", "--opponent", "failing.py:Bot", "--record", "g.jsonl", status=2)
    assert (
        said == "scopa: failing.py:Bot: ZeroDivisionError: division by zero (failing.py, line 3)\n"
    )
    assert next(records.read("g.jsonl")).forfeit.side == 1


def test_a_hint_from_a_search_gives_values(play):
    assert len(re.findall(r"[+-]\d\.\d  (?:take|lay)", play("hint\n", "--hint", "ismcts"))) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--partner", "random"), "needs rules with partnerships"),
        (("--seat", "2"), "from 0 to 1"),
        (("--deck", "frnch"), "did you mean 'french'"),
        (("--opponent", "gredy"), "did you mean 'greedy'"),
        (("--hint", "gredy"), "did you mean 'greedy'"),
        (("--record", "."), "cannot write"),
    ],
)
def test_a_mistake_in_the_flags_is_one_line(play, arguments, cause):
    (line,) = play("", *arguments, status=2).splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("typed", "deck", "meant"),
    [
        ("7d", "italian", "7dx3c+4s 7dx3s+4s"),
        ("7", "italian", "7dx3c+4s 7dx3s+4s 7cx3c+4s 7cx3s+4s"),
        ("7 c x 4s + 3s", "italian", "7cx3s+4s"),
        ("c", "italian", "9b"),
        ("q♣", "italian", "9b"),
        ("qc", "french", "9b"),
        ("7hx3h+4s", "french", "7cx3c+4s"),
    ],
)
def test_a_rank_a_card_or_a_move_may_be_typed(typed, deck, meant):
    found = moves_meant(typed, view_from_position(TWO_WAYS), deck)
    assert found == [Move.parse(name) for name in meant.split()]


def test_with_french_cards_c_is_clubs():
    with pytest.raises(ScopaError, match="you do not hold 7♣"):
        moves_meant("7c", view_from_position(TWO_WAYS), "french")


def test_each_prime_is_explained_by_its_cards(capsys):
    game = played()
    Commentary(Screen("italian"), ["a", "b"]).score(game)
    sums = re.findall(r"  [ab]  (.*) = (\d+)", capsys.readouterr().out)
    assert tuple(int(prime) for _, prime in sums) == game.rounds[0].score.primes
    for (terms, prime), pile in zip(sums, game.view().piles, strict=True):
        cards, values = zip(*(term.split() for term in terms.split(" + ")), strict=True)
        assert set(cards) <= set(map(str, pile))
        assert ([card[-1] for card in cards], sum(map(int, values))) == (list("dcsb"), int(prime))


def test_a_sweep_is_announced():
    game = Game(Rules(), decks=[deck_from("7d 1c 1s 1b 10c")])
    (line,) = Commentary(Screen("french"), ["[b]a", "b"]).play(game, Move.parse("10cx7d+1c+1s+1b"))
    assert line.plain == "[b]a took A♥ + A♠ + A♣ + 7♦ with K♥  SCOPA!"


def test_escoba_goes_to_21_and_tells_of_the_opening_sweep_and_the_sevens(play, monkeypatch, capsys):
    shown = play(FIRST_MOVES, "--variant", "escoba", "--seed", "34", "--record", "g.jsonl")
    (record,) = records.read("g.jsonl")
    assert (record.finished, record.rules.target) == (True, 21)
    replayed = run_scopa(monkeypatch, capsys, ["replay", "g.jsonl"])
    sweeps = [each for each in record.game().rounds if each.opening_sweep]
    for text in (shown, replayed):
        assert re.search(r"greedy dealt [\w +]+ and swept the table for 2 scope  TWO SCOPE!", text)
        assert text.count("swept the table") == text.count("Opening sweep") == len(sweeps)
        assert text.count("because it added up to") == len(sweeps)
        assert text.count("Dealer: ") == len(record.game().rounds)
        assert ("Sevens:" in text, "Prime" in text) == (True, False)


@pytest.mark.parametrize("variant", ["scopa_tiny", "scopa_mini"])
def test_a_small_deck_has_a_settebello_of_its_own(play, variant):
    shown = play(FIRST_MOVES, "--variant", variant, "--record", "g.jsonl")
    (record,) = records.read("g.jsonl")
    assert (record.finished, "settebello" in shown) == (True, True)
    piles = [[settebello(record.rules)], []]
    assert score_round(piles, [0, 0], record.rules).settebello_winner == 0
