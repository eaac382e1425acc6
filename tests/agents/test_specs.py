from pathlib import Path
from types import SimpleNamespace

import pytest

from scopa_agents import load
from scopa_agents.specs import parse_spec
from scopa_env import ScopaError
from tests.support.arena import FirstMove


@pytest.mark.parametrize(
    ("text", "kind", "target", "attribute", "options"),
    [
        (" greedy ", "built_in", "greedy", "", {}),
        ("random:seed=3", "built_in", "random", "", {"seed": "3"}),
        ("bot.py", "file", "bot.py", "", {}),
        ("bot.py:depth=2", "file", "bot.py", "", {"depth": "2"}),
        ("BOT.PY", "file", "BOT.PY", "", {}),
        ("BOT.PY:MyBot", "file", "BOT.PY", "MyBot", {}),
        ("bot.py:MyBot", "file", "bot.py", "MyBot", {}),
        ("my bots/b.py:B:a=1.5, b=on", "file", "my bots/b.py", "B", {"a": "1.5", "b": "on"}),
        (r"C:\bots\bot.py:MyBot:depth=2", "file", r"C:\bots\bot.py", "MyBot", {"depth": "2"}),
        (r"bot.py:B:model=C:\m.zip", "file", "bot.py", "B", {"model": r"C:\m.zip"}),
        ("runs/lr=0.1/bot.py:B", "file", "runs/lr=0.1/bot.py", "B", {}),
        ("package.module:MyBot", "module", "package.module", "MyBot", {}),
        (r"sb3:D:\model.zip", "sb3", r"D:\model.zip", "", {}),
        ("exec:node bot.js --x:y=1", "exec", "node bot.js --x:y=1", "", {}),
    ],
)
def test_each_kind_of_spec(text, kind, target, attribute, options):
    for prefix, name in (("", text.strip()), ("Ann_2-b=", "Ann_2-b")):
        spec = parse_spec(prefix + text)
        assert (spec.name, spec.kind, spec.target) == (name, kind, target)
        assert (spec.attribute, spec.options) == (attribute, options)


def test_a_built_in_name_wins_over_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("greedy").mkdir()
    assert parse_spec("greedy").kind == "built_in"
    assert parse_spec("./greedy").kind == parse_spec(Path("greedy")).kind == "run"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("", "unknown agent"),
        ("x" * 5000, "unknown agent"),
        ("greedy:fast", "key=value"),
        ("random:sed=1", "did you mean 'seed'"),
        ("random:seed=x", "must be an integer"),
        ("random:seed=1,seed=2", "given twice"),
        ("missing.py", "no bot file"),
        ("bots/starter.js", "exec:node bot.js"),
        ("model.zip", "put sb3: in front"),
        (SimpleNamespace(predict=None), "model_agent"),
        ("missing.py:Bot", "no bot file"),
        ("no/such/run", "no training run"),
        ("no_such_module:Bot", "No module named"),
        ("exec:", "needs a command"),
        ("exec:no-such-program", "was not found"),
        ("exec:node 'bot.js", "no closing quotation"),
        (7, "act"),
        (FirstMove, "act"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_spec_is_explained(spec, cause):
    with pytest.raises(ScopaError, match=cause):
        load(spec)


def test_an_agent_is_passed_on_and_a_spec_is_built_anew():
    agent = FirstMove()
    assert load(agent) is agent
    assert load("random") is not load("random")
