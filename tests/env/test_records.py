import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import scopa_env
from scopa_env import PRESETS, Move, Rules, ScopaError, observe, records
from scopa_env.records import Forfeit, Record, RecordError, RecordWarning
from tests.support.games import played

VERSION_1 = Path(__file__).parents[1] / "data" / "records-v1.jsonl"
TO_11 = Rules(target=11)


def line_of(game=None, **changes):
    values = json.loads(records.dumps(Record.from_game(game or played())))
    return json.dumps(values | changes)


def read_text(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "games.jsonl"
    path.write_bytes(text.encode(encoding))
    return list(records.read(path, **options))


@pytest.mark.parametrize("rules", [*PRESETS, Rules(players=3, target=11)], ids=str)
@pytest.mark.parametrize("moves", [0, 7, 36, None])
def test_a_record_replays_to_the_same_game(rules, moves):
    game = played(rules, seed=3, moves=moves)
    record = records.loads(records.dumps(Record.from_game(game)))
    assert record == Record.from_game(game) == pickle.loads(pickle.dumps(record))
    assert (record.finished, record.totals, record.winner) == (game.over, game.totals, game.winner)
    assert record.game().rounds == game.rounds
    assert record.game().view(1) == game.view(1)


def test_a_record_gives_the_game_and_the_view_at_any_move():
    record = Record.from_game(played(TO_11))
    view, move = list(record.decisions())[40]
    assert view == record.game(40).view() == played(TO_11, moves=40).view()
    assert move == record.moves[40]


def test_a_version_1_file_reads_and_is_written_the_same():
    finished, forfeited, left = kept = list(records.read(VERSION_1))
    assert (finished.finished, finished.players) == (True, ("Anna", "Niccolò"))
    assert (forfeited.forfeit, forfeited.winner) == (Forfeit(1, "out of time"), 0)
    assert (left.finished, left.winner, left.metadata) == (False, None, {"event": "club night"})
    assert [records.dumps(each) for each in kept] == VERSION_1.read_text().splitlines()


def test_an_environments_forfeit_is_recorded_as_one():
    env = scopa_env.env(on_illegal="forfeit", observation="compact")
    env.reset(seed=1)
    with pytest.warns(UserWarning, match="forfeited"):
        env.step(env.view("player_0").table[0])
    assert Record.from_game(env.game).forfeit == Forfeit(0, "an illegal action")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"players": ["one"]}, "each of the 2 seats"),
        ({"players": [1, 2]}, "name must be text"),
        ({"forfeit": Forfeit(2)}, "from 0 to 1"),
        ({"metadata": {"when": object()}}, "plain JSON"),
        ({"metadata": {"loss": float("nan")}}, "plain JSON"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(ScopaError, match=cause):
        Record.from_game(played(moves=3), **arguments)


def hand_typed(line):
    def retype(card):
        rank = {"1": "A", "8": "J", "9": "Q", "10": "K"}.get(card[1], card[1])
        return rank + "♦♥♠♣"["dcsb".index(card[2])]

    return re.sub(r"(\d+)([dcsb])", retype, line).replace("+", " + ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\n\r\n  \r\n"])
def test_files_as_people_save_them_read_the_same(tmp_path, encoding, ending):
    text = ending.join(["", line_of(), hand_typed(line_of())])
    assert read_text(tmp_path, text, encoding) == [Record.from_game(played())] * 2


def test_the_shortest_record_needs_no_names_seed_or_result():
    deck = [str(card) for card in played().rounds[0].deck]
    line = json.dumps({"version": 1, "rules": "scopa", "decks": [deck], "moves": []})
    assert records.loads(line).game().view() == played(moves=0).view()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lambda: "hello", "not JSON at column 1"),
        (lambda: "[1]", "must be a JSON object"),
        (lambda: "[", "records are JSON Lines"),
        (lambda: '[{"version": 1}, {"version": 1}]', "records are JSON Lines"),
        (lambda: "[" * 100_000, "nested too deeply"),
        (lambda: "9" * 5000, "too many digits"),
        (lambda: line_of()[:90], "cut off"),
        (lambda: line_of() + line_of(), "Extra data"),
        (lambda: '{"version": 1, "version": 1}', "given twice"),
        (lambda: line_of(version=2, news=1), "format version 2.*upgrade"),
        (lambda: line_of(mooves=[]), "did you mean 'moves'"),
        (lambda: line_of(rules={"cls": 1}), "unknown rule 'cls'"),
        (lambda: line_of(moves=["7h"]), "move 1: .*not a card"),
        (lambda: line_of(moves=[str(played().rounds[0].moves[0])] * 2), "move 2: .*not in the"),
        (lambda: line_of(decks=["7d 7d"]), "7d is repeated"),
        (lambda: line_of(decks=[], seed=None), "round 1 has no deck"),
        (lambda: line_of(result={"totals": [9, 9]}), r"totals \[9, 9\], but the moves give"),
        (lambda: line_of(played(moves=5), result={"end": "finished"}), "give 'unfinished'"),
        (lambda: line_of(result={"end": "forfeit", "side": 0}), "cannot be forfeited"),
    ],
)
def test_a_bad_line_is_reported_with_file_line_and_cause(tmp_path, line, cause):
    text = f"{line_of()}\n\n{line()}\n{line_of()}\n"
    with pytest.raises(RecordError, match=rf"games\.jsonl, line 3: .*{cause}") as caught:
        read_text(tmp_path, text)
    assert pickle.loads(pickle.dumps(caught.value)).line == 3
    with pytest.warns(RecordWarning, match="line 3"):
        assert len(read_text(tmp_path, text, skip_damaged=True)) == 2


def test_text_in_another_encoding_is_named(tmp_path):
    with pytest.raises(RecordError, match="line 1: not UTF-8"):
        read_text(tmp_path, line_of().replace("player_0", "Niccolò"), "cp1252")


def test_a_last_line_may_be_cut_anywhere(tmp_path):
    line = records.dumps(Record.from_game(played(moves=1), metadata={"a": [None, -1.5, "ò}"]}))
    for length in range(1, len(line)):
        with pytest.warns(RecordWarning, match="line 2: the record is cut off"):
            assert len(read_text(tmp_path, f"{line}\n{line[:length]}")) == 1


def test_a_huge_line_is_refused_unread(tmp_path):
    path = tmp_path / "games.jsonl"
    with path.open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(RecordError, match="line 1: the line is over 1 MB"):
        next(records.read(path, skip_damaged=True))


def test_writing_adds_to_a_file_and_mends_a_cut_off_end(tmp_path):
    path, record = tmp_path / "new" / "games.jsonl", Record.from_game(played())
    with records.Writer(path) as writer:
        writer.write(record)
        assert list(records.read(path)) == [record]
        with pytest.raises(ScopaError, match="over 1 MB"):
            writer.write(Record.from_game(played(), metadata={"log": "x" * 10**6}))
    path.write_text(path.read_text().rstrip())
    records.write(path, [record, record])
    path.write_text(path.read_text()[:-50])
    with pytest.warns(RecordWarning, match="cut-off record"):
        records.write(path, record)
    assert list(records.read(path)) == [record] * 3
    records.write(path, record, overwrite=True)
    assert list(records.read(path)) == [record]


@pytest.mark.parametrize("text", ["my notes", '{"version": 1}', "{\n  1"])
def test_another_kind_of_file_is_left_alone(tmp_path, text):
    path = tmp_path / "notes"
    path.write_text(text)
    with pytest.raises(ScopaError, match="does not begin with a game record"):
        records.Writer(path)
    assert path.read_text() == text


@pytest.mark.parametrize("fields", [{"target": 11}, {"players": 3}], ids=str)
def test_arrays_hold_what_each_seat_saw_did_and_earned(fields):
    rules = Rules(capture="fifteen", **fields)
    games = [played(rules, seed) for seed in range(3)]
    kept = [Record.from_game(game) for game in games]
    data = records.to_arrays(iter(kept), observation="history")
    assert data.action_mask[np.arange(len(data)), data.action].all()
    starts = ~scopa_env.Layout(rules.players, "history").split(data.observation)["pending"].any(1)
    decisions = [each for record in kept for each in record.decisions()]
    assert not starts.all()
    assert data.action[starts].tolist() == [move.card for _, move in decisions]
    expected = [observe(view, "history")["observation"] for view, _ in decisions]
    assert np.array_equal(data.observation[starts], expected)
    for index, game in enumerate(games):
        for seat, margin in enumerate(game.margins):
            (rows,) = np.nonzero((data.game == index) & (data.seat == seat))
            assert data.reward[rows].sum() == pytest.approx(margin)
            assert data.next_row[rows].tolist() == [*rows[1:], -1]
            assert data.terminated[rows].tolist() == [False] * (len(rows) - 1) + [True]
    assert not data.truncated.any()


def test_arrays_mark_an_unfinished_game_as_truncated():
    data = records.to_arrays([Record.from_game(played(moves=count)) for count in (0, 9)])
    assert (data.truncated.sum(), data.terminated.sum(), set(data.game)) == (2, 0, {1})


def test_arrays_refuse_observations_of_two_sizes():
    with pytest.raises(ScopaError, match="differ in size"):
        records.to_arrays(Record.from_game(played(rules)) for rules in ("scopa", "scopone"))


def test_a_record_takes_moves_by_name():
    game = played(moves=2)
    names = [str(move) for _, move in game.view().history]
    assert Record("scopa", [], names, seed=1).moves == tuple(map(Move.parse, names))
