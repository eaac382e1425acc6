"""Objects that users pickle, and how each goes on. Run as a script, it stores today's.

python -m tests.support.pickles tests/data/pickles-NAME.zip
"""

import contextlib
import dataclasses
import json
import math
import pickle
import shlex
import sys
import tempfile
import zipfile
from pathlib import Path

import gymnasium
import numpy as np

import scopa_agents
import scopa_env
from scopa_agents import arena, solving
from scopa_agents.review import Reviewer
from tests.support.arena import FirstMove
from tests.support.one_seat import ID

AGENTS = ("random", "greedy", "heuristic", "ismcts:iterations=50", "ppo", "champion:effort=100")
# A run knows its folder, so this one is named from the repository's root.
RUN = "tests/data/run-v1"
TINY_GAME = "scopa_tiny"
SHELL_BOT = r"""while read -r line; do
move=${line#*'"legal_moves":['}; move=${move%%[],]*}
case $line in *legal_moves*) echo "{\"move\":$move}";; *) echo '{"protocol":1,"ready":true}';; esac
done"""


class Quitter:
    def act(self, view):
        raise RuntimeError("enough")


def lowest(mask):
    return np.argmax(mask, axis=-1)


def first_action(_observation, mask):
    return lowest(mask)


def any_action(_observation, mask):
    return mask / 1


def play_game(game, moves):
    seen = []
    for _ in range(moves):
        seen.append(scopa_env.to_position(game))
        game.play(game.legal_moves()[-1])
    return [*seen, [repr(each.score.points) for each in game.rounds]]


def play_table(env, steps):
    seen = []
    for _ in range(steps):
        observation, reward, *_ = env.last()
        seen.append([int(observation["observation"].nonzero()[0].sum()), reward])
        env.step(int(lowest(observation["action_mask"])))
    return seen


def play_parallel(env, steps):
    outs = [env.step(dict.fromkeys(env.agents, 1)) for _ in range(steps)]
    return [[[int(each.nonzero()[0].sum()) for each in out[0].values()], out[1]] for out in outs]


def play_batch(batch, steps):
    outs = [batch.step(batch.sample_actions()) for _ in range(steps)]
    return [[int(out.observation.nonzero()[1].sum()), out.rewards.tolist()] for out in outs]


def play_seat(env, steps):
    outs = [env.step(lowest(env.action_masks())) for _ in range(steps)]
    return [[int(out[0].nonzero()[-1].sum()), np.ravel(out[1]).tolist()] for out in outs]


def play_agent(agent, moves, variant="scopa"):
    game = scopa_env.Game(variant, seed=3)
    for _ in range(moves):
        game.play(agent.act(game.view()))
    return scopa_env.to_position(game)


def read_view(view, _steps):
    return [scopa_env.to_position(view), scopa_env.observe(view, "compact")["observation"].tolist()]


def public_values(thing):
    """Any result, as JSON's own types."""
    if isinstance(thing, scopa_env.View):
        return scopa_env.to_position(thing)
    if isinstance(thing, scopa_env.Card | scopa_env.Move | Path | Exception):
        return str(thing)
    if dataclasses.is_dataclass(thing):
        thing = {each.name: getattr(thing, each.name) for each in dataclasses.fields(thing)}
    if isinstance(thing, dict):
        return {str(k): public_values(v) for k, v in thing.items() if not str(k).startswith("_")}
    if isinstance(thing, list | tuple | np.ndarray):
        return [public_values(each) for each in thing]
    thing = thing.item() if isinstance(thing, np.generic) else thing
    return str(thing) if isinstance(thing, float) and not math.isfinite(thing) else thing


def as_far_as(expected, found):
    """`found`, less the fields that a later release has added."""
    if isinstance(expected, dict):
        return {key: as_far_as(value, found[key]) for key, value in expected.items()}
    if isinstance(expected, list):
        return [as_far_as(*pair) for pair in zip(expected, found, strict=True)]
    return found


def play_solution(solution, moves):
    return [solution.value, play_agent(solution.agent, min(moves, 4), TINY_GAME)]


GOING_ON = {
    "game": play_game,
    "table": play_table,
    "parallel": play_parallel,
    "batch": play_batch,
    "seat": play_seat,
    "agent": play_agent,
    "view": read_view,
    "round": lambda finished, _: repr([finished.score.points, finished.deck, finished.moves]),
    "features": lambda features, _: [str(features.move(0)), features.actions.tolist()],
    "record": lambda record, _: scopa_env.records.dumps(record),
    "match": lambda result, _: [result.margin, result.verdict, result.margins.tolist()],
    "result": lambda result, _: public_values(result),
    "solution": play_solution,
    "reviewer": lambda reviewer, _: str(reviewer.advise(scopa_env.Game(seed=3).view()).preferred),
}


def go_on(name, thing):
    return GOING_ON[name.split("-")[0]](thing, 24)


def games():
    game = scopa_env.Game("hoyles", seed=1)
    play_game(game, 40)
    record = scopa_env.records.Record.from_game(game)
    yield from {
        "game": game,
        "view": game.view(),
        "round": game.rounds[0],
        "record": record,
    }.items()
    yield "features", scopa_agents.move_features(game.view())
    yield "result-values", [game.rules, game.rounds[0].score, game.legal_moves(), game.view().hand]


def environments():
    pool = {"random": 1, "ppo": 2, RUN: 1}
    policy = scopa_agents.PolicyAgent(first_action, "compact")
    for name in ("compact", "history", "moves"):
        table = scopa_env.env(players=3, target=21, observation=name, render_mode="ansi")
        batch = scopa_env.BatchEnv(3, "scopone", seed=1, observation=name)
        seat = gymnasium.make(ID, opponent="heuristic", target=21, observation=name)
        seats = gymnasium.make_vec(ID, 3, opponent=pool, observation=name)
        for env in (table, seat, seats):
            env.reset(seed=1)
        batch.reset()
        play_table(table, 30), play_batch(batch, 30), play_seat(seat, 10), play_seat(seats, 10)
        yield from {f"table-{name}": table, f"batch-{name}": batch, f"seat-{name}": seat}.items()
        yield f"seat-vector-{name}", seats
    seat = gymnasium.make(ID, variant="scopetta", target=21, opponent=policy, partner=FirstMove())
    seat.reset(seed=1), play_seat(seat, 3)
    seat.set_opponent([("random", "greedy"), "heuristic"])
    yield "seat-partner", seat
    parallel = scopa_env.parallel_env(target=21)
    parallel.reset(seed=1), play_parallel(parallel, 50)
    yield "parallel", parallel
    yield "result-step", scopa_env.BatchEnv(1, seed=1, observation="compact").reset()


def agents():
    found = {spec.split(":")[0].split("/")[-1]: scopa_agents.load(spec) for spec in (*AGENTS, RUN)}
    found["champion-run"] = scopa_agents.load(f"champion:effort=50,run={RUN}")
    found["policy"] = scopa_agents.PolicyAgent(first_action)
    found["policy-moves"] = scopa_agents.PolicyAgent(any_action, "moves", batched=True, sample=True)
    with contextlib.chdir("/"):  # it keeps its working folder
        found["process"] = scopa_agents.load(f"exec:/usr/bin/env sh -c {shlex.quote(SHELL_BOT)}")
    for name, agent in found.items():
        play_agent(agent, 4)
        yield f"agent-{name}", agent
    yield "solution", solving.solve(TINY_GAME, tolerance=0.01)
    yield "reviewer", Reviewer("greedy", appraiser="ismcts:iterations=50")


def training():
    import scopa_train
    from tests.support.training import BATCH, NETWORKS, TINY

    own = {name: f"{NETWORKS}:{name}" for name in ("LinearMoves", "Recurrent", "SharedTrunk")}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, network in {"mlp": "mlp", **own}.items():
            config = scopa_train.TrainConfig(**TINY, network=network, steps=BATCH, out=name)
            result = scopa_train.train(config)
            yield f"agent-{name}", scopa_agents.load(name)
        yield "agent-mlp-sampling", scopa_agents.load("mlp:temperature=1")
        exploited = scopa_train.exploit("random", 4, **TINY, steps=BATCH, out="response")
        yield "result-training", [config, result, exploited]


def results():
    yield "match", arena.match("greedy", "random", deals=5, seed=1)
    yield "result-match", arena.match("greedy", "random", deals=5, seed=1, sprt=arena.Sprt(0.5))
    entrants = {"a": "greedy", "b": "random", "c": "heuristic", "d": Quitter(), "e": "exec:false"}
    settings = {"groups": {"x": ["a", "b"], "y": ["c", "d"]}, "withdraw_after": 0, "workers": 1}
    tournament = arena.tournament(entrants, deals=3, seed=1, **settings)
    # What a bot printed names the files of the machine that ran it.
    forfeits = tuple(dataclasses.replace(each, output="") for each in tournament.forfeits)
    yield "result-tournament", dataclasses.replace(tournament, forfeits=forfeits)
    appraiser = "ismcts:iterations=50"
    yield "result-comparison", arena.compare("greedy", "random", None, 2, 1, appraiser=appraiser)
    yield "result-check", arena.check("greedy")
    yield "result-settings", [arena.Sprt(0.5), arena.BotError("time", "too slow", "printed")]
    game, reviewer = scopa_env.Game(seed=1), Reviewer("heuristic", appraiser=appraiser)
    play_game(game, 4)
    verdicts = reviewer.review(scopa_env.records.Record.from_game(game))
    yield "result-review", [verdicts, reviewer.advise(game.view()), reviewer.belief(game.view())]


def store(path, things):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for name, thing in things:
            archive.writestr(f"{name}.pickle", pickle.dumps(thing))
            archive.writestr(f"{name}.json", json.dumps(go_on(name, thing)))


if __name__ == "__main__":
    from tests.support import pickles  # so that its functions are pickled by a name that imports

    kinds = pickles.games, pickles.environments, pickles.agents, pickles.training, pickles.results
    store(Path(sys.argv[1]).absolute(), (each for kind in kinds for each in kind()))
