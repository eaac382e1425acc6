"""Objects that users pickle, and how each goes on. Run as a script, it stores today's.

python -m tests.support.pickles tests/data/pickles-NAME.zip
"""

import json
import pickle
import sys
import zipfile

import gymnasium
import numpy as np

import scopa_agents
import scopa_env
from scopa_agents import arena

AGENTS = ("random", "greedy", "heuristic", "ismcts:iterations=50", "ppo", "champion:effort=100")
# A run knows its folder, so this one is named from the repository's root.
RUN = "tests/data/run-v1"


def lowest(mask):
    return np.argmax(mask, axis=-1)


def first_action(_observation, mask):
    return lowest(mask)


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


def play_batch(batch, steps):
    outs = [batch.step(batch.sample_actions()) for _ in range(steps)]
    return [[int(out.observation.nonzero()[1].sum()), out.rewards.tolist()] for out in outs]


def play_seat(env, steps):
    outs = [env.step(lowest(env.action_masks())) for _ in range(steps)]
    return [[int(out[0].nonzero()[-1].sum()), np.ravel(out[1]).tolist()] for out in outs]


def play_agent(agent, moves):
    game = scopa_env.Game(seed=3)
    for _ in range(moves):
        game.play(agent.act(game.view()))
    return scopa_env.to_position(game)


def read_view(view, _steps):
    return [scopa_env.to_position(view), scopa_env.observe(view)["observation"].tolist()]


GOING_ON = {
    "game": play_game,
    "table": play_table,
    "batch": play_batch,
    "seat": play_seat,
    "agent": play_agent,
    "view": read_view,
    "round": lambda finished, _: repr([finished.score.points, finished.deck, finished.moves]),
    "features": lambda features, _: [str(features.move(0)), features.actions.tolist()],
    "record": lambda record, _: scopa_env.records.dumps(record),
    "match": lambda result, _: [result.margin, result.verdict, result.margins.tolist()],
}


def go_on(name, thing):
    return GOING_ON[name.split("-")[0]](thing, 24)


def things():
    game, table = scopa_env.Game("hoyles", seed=1), scopa_env.env(players=3, target=21)
    batch = scopa_env.BatchEnv(3, "scopone", seed=1, observation="history")
    seat = gymnasium.make("scopa_agents:Scopa-v0", opponent="heuristic", target=21)
    seats = gymnasium.make_vec("scopa_agents:Scopa-v0", 3, opponent=["random", "ppo"])
    for env in (table, seat, seats):
        env.reset(seed=1)
    batch.reset()
    play_game(game, 40), play_table(table, 30), play_batch(batch, 30)
    play_seat(seat, 10), play_seat(seats, 10)
    yield from {
        "game": game,
        "view": game.view(),
        "round": game.rounds[0],
        "features": scopa_agents.move_features(game.view()),
        "record": scopa_env.records.Record.from_game(game),
        "table": table,
        "batch": batch,
        "seat": seat,
        "seat-vector": seats,
        "match": arena.match("greedy", "random", deals=5, seed=1),
        "agent-policy": scopa_agents.PolicyAgent(first_action),
    }.items()
    for spec in (*AGENTS, RUN):
        agent = scopa_agents.load(spec)
        play_agent(agent, 4)
        yield f"agent-{spec.split(':')[0].split('/')[-1]}", agent


if __name__ == "__main__":
    from tests.support import pickles  # so that its functions are pickled by a name that imports

    with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_LZMA) as archive:
        for name, thing in pickles.things():
            archive.writestr(f"{name}.pickle", pickle.dumps(thing))
            archive.writestr(f"{name}.json", json.dumps(go_on(name, thing)))
