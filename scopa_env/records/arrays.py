"""Records as arrays, for imitation and offline learning."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from scopa_env.aec import ScopaEnv
from scopa_env.checks import wrong_type
from scopa_env.engine.state import Array
from scopa_env.errors import ScopaError
from scopa_env.game_record import Record
from scopa_env.versions import LATEST


@dataclass(frozen=True, eq=False)
class Transitions:
    """A row for each action, in the order of play. A move may take several."""

    observation: Array
    """[N, size]: what the acting seat saw."""
    action_mask: Array
    """[N, actions] int8: the actions that it could take."""
    action: Array
    """[N] int64: the action that it took."""
    reward: Array
    """[N] float32: all that the seat is paid from this action until its next one."""
    next_row: Array
    """[N] int64: the row of that next action, or -1 after the seat's last."""
    terminated: Array
    """[N] bool: this is the seat's last action in a game that was played to its end."""
    truncated: Array
    """[N] bool: this is its last action in an unfinished or forfeited game. Nothing is paid for a
    forfeit."""
    seat: Array
    """[N] int64: who acted."""
    game: Array
    """[N] int64: which record the row is from, counted from 0."""

    def __len__(self) -> int:
        return len(self.action)


def to_arrays(
    records: Record | Iterable[Record],
    observation: str | None = None,
    reward: str = "margin",
    version: int = LATEST,
    slots: int | None = None,
) -> Transitions:
    """What the environment with these options would have shown and paid in these games.

    All the records must have the same number of players and, with `moves`, of slots.
    """
    if not isinstance(records, Record | Iterable) or isinstance(records, str):
        raise wrong_type("records", "a Record or many, such as read(path)", records)
    parts: list[Transitions] = []
    env, rows = None, 0
    for index, record in enumerate([records] if isinstance(records, Record) else records):
        if not isinstance(record, Record):
            raise wrong_type("each of the records", "a Record", record)
        if env is not None and env.rules.players != record.rules.players:
            raise ScopaError(
                f"record {index} has {record.rules.players} players and those before it "
                f"{env.rules.players}: their observations differ in size"
            )
        if env is None or env.rules != record.rules:
            before = env
            env = ScopaEnv(record.rules, None, reward, observation, version=version, slots=slots)
            if before is not None and before.layout.slots != env.layout.slots:
                raise ScopaError(
                    f"record {index} has rules with {env.layout.slots} slots and those before it "
                    f"{before.layout.slots}: give one number as slots="
                )
        parts.append(_replay(env, record, index, rows))
        rows += len(parts[-1])
    if not parts:
        raise ScopaError("there are no records to turn into arrays")
    columns = ([getattr(part, each.name) for part in parts] for each in fields(Transitions))
    return Transitions(*map(np.concatenate, columns))


def _replay(env: ScopaEnv, record: Record, index: int, first_row: int) -> Transitions:
    env.reset(seed=0, options={"decks": record.decks})
    seen, seats = [], []
    actions: list[int] = []
    rewards: list[float] = []
    next_rows: list[int] = []
    latest: dict[str, int] = {}  # each agent's latest row
    for move in record.moves:
        for action in env.actions_for(move):
            agent = env.agent_selection
            if agent in latest:
                next_rows[latest[agent]] = first_row + len(actions)
            latest[agent] = len(actions)
            seen.append(env.observe(agent))
            actions.append(action)
            seats.append(env.possible_agents.index(agent))
            rewards.append(0.0)
            next_rows.append(-1)
            env.step(action)
            for paid, row in latest.items():
                rewards[row] += env.rewards[paid]
    observations = np.array([each["observation"] for each in seen], env.layout.dtype)
    masks = np.array([each["action_mask"] for each in seen], np.int8)
    is_last = np.array(next_rows, np.int64) < 0
    return Transitions(
        observation=observations.reshape(-1, env.layout.size),
        action_mask=masks.reshape(-1, env.layout.actions),
        action=np.array(actions, np.int64),
        reward=np.array(rewards, np.float32),
        next_row=np.array(next_rows, np.int64),
        terminated=is_last & record.finished,
        truncated=is_last & (not record.finished),
        seat=np.array(seats, np.int64),
        game=np.full(len(actions), index, np.int64),
    )
