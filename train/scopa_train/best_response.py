"""How much can be won from a fixed agent, by a response that searches or one that is trained."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from scopa_agents import arena
from scopa_agents.agent import Agent, close_agent, name_of
from scopa_agents.arena.settings import MAX_DEALS
from scopa_agents.arena.stats import t_quantile
from scopa_agents.loading import AgentOrSpec, load, split_team
from scopa_agents.networks.pretrained import pretrained_run
from scopa_agents.networks.runs import Run
from scopa_agents.policy_query import DrawsError, PolicyQuery
from scopa_agents.solving.advantages import has_advantages, total_advantage
from scopa_agents.solving.search_response import EFFORT, SearchResponse, is_quick_to_ask
from scopa_agents.stand_ins import stand_in_notes
from scopa_env import ScopaError, records
from scopa_env.checks import check_choice, check_seed, public_seed, seed_bits
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.rng import derive
from scopa_env.engine.state import Array
from scopa_env.spelling import check_count
from scopa_train.config import TrainConfig, merge_settings
from scopa_train.trainer import Report, train

_NOT_FOR_TRAINING_ALONE = ("variant", "rules", "seed", "threads")
_DEALS_AFTER_TRAINING, _DEALS_OF_A_SEARCH, _DEALS_OF_A_SMALL_SEARCH = 10_000, 500, 3000


@dataclass(frozen=True)
class ExploitResult:
    """`margin` is a lower bound on exploitability: a better response may exist."""

    agent: str
    folder: Path | None
    """The run of a trained response. A search has none, and 0 `steps`."""
    steps: int
    margin: float
    interval: tuple[float, float]
    deals: int
    seed: int
    notes: tuple[str, ...] = ()
    """Sentences that name any network that stood in under these rules."""
    method: str = "train"
    match_margin: float | None = None
    """What the games ended at, if `margin` is the closer estimate from the response's moves."""


def exploit(
    agent: AgentOrSpec,
    deals: int | float | str | None = None,
    *,
    method: str | None = None,
    effort: int | float | str | None = None,
    resume: bool = False,
    progress: Report | None = None,
    callback: Report | None = None,
    **settings: Any,
) -> ExploitResult:
    """Find a response to an agent, and play it on deals that it has not met.

    Args:
        agent: A spec or an object.
        deals: By default 500 for a search, 3,000 with a small deck, and 10,000 after training.
        method: `search` or `train`. By default it searches if the agent has probabilities or a
            batched policy, and you give no setting that is for training, such as `minutes`.
        effort: About how many moves a search may have scored for one decision: 14,000 by default.
        settings: Those of `train`. A search takes `variant`, `rules` and `seed`. Unless they name a
            network, training starts from the shipped `ppo`.
    """
    check_choice("method", method, ("search", "train", None))
    deals = None if deals is None else check_count("deals", deals, 2, MAX_DEALS)
    if len(split_team(agent)) > 1:
        raise ScopaError("exploit takes one agent, which fills every seat of the other sides")
    is_spec = isinstance(agent, str | Path)
    against: dict[str, Any] = {"opponent": agent} | ({"eval_opponent": agent} if is_spec else {})
    given = settings | {"resume": resume or None, "callback": callback}
    for_training = [key for key, value in given.items() if value is not None]
    for_training = [key for key in for_training if key not in _NOT_FOR_TRAINING_ALONE]
    if effort is not None and method == "train":
        raise ScopaError("effort is for a search, not for training")
    must_search = method == "search" or effort is not None
    if must_search and for_training:
        raise ScopaError(f"a search trains nothing, so it takes no {for_training[0]}")
    if method != "train" and not for_training:
        with ExitStack() as stack:
            target = load(agent)
            if is_spec:
                stack.callback(close_agent, target)
            if must_search or is_quick_to_ask(target):
                config = TrainConfig(**merge_settings(against, settings))
                effort = check_count("effort", EFFORT if effort is None else effort, 1)
                return _search(agent, target, config, deals, effort, progress)
    if not resume and not settings.keys() & {"init", "network", "hidden"}:
        rules = TrainConfig(**merge_settings(against, settings)).game_rules
        features = pretrained_run(rules)[0].info.features_version
        against |= {"init": "ppo", "features": features, "muon_rate": 0.005}
    settings = merge_settings(against, settings)
    trained = train(resume=resume, progress=progress, callback=callback, **settings)
    run = Run.open(trained.folder)
    seed = public_seed(derive(seed_bits(run.info.config["seed"]), -3))
    deals = deals or _DEALS_AFTER_TRAINING
    match = arena.match(trained.folder, agent, run.rules, deals, seed, trust=True)
    found = _result(agent, match, trained.notes)
    return replace(found, folder=run.folder, steps=trained.steps)


def _search(
    agent: AgentOrSpec,
    target: Agent,
    config: TrainConfig,
    deals: int | None,
    effort: int,
    progress: Report | None,
) -> ExploitResult:
    rules, seed, started = config.game_rules, check_seed(config.seed), time.monotonic()
    deals = deals or (
        _DEALS_OF_A_SEARCH if rules.deck_size == DECK_SIZE else _DEALS_OF_A_SMALL_SEARCH
    )
    response, is_judged = SearchResponse(target, rules, effort, seed), has_advantages(target, rules)

    def report(played: float, _planned: int = 0, judged: float = 0) -> None:
        cards, seconds = played * rules.sides * rules.plays_per_round, time.monotonic() - started
        if progress:
            row = {"steps": cards, "seconds": seconds, "steps_per_second": cards / (seconds or 1)}
            progress(row | {"done": (played + judged / 2) / deals / (1 + is_judged / 2)})

    with TemporaryDirectory() as folder:
        file = Path(folder, "games.jsonl") if is_judged else None
        match = arena.match(
            response, agent, rules, deals, seed, record=file, progress=report, trust=True
        )
        notes = stand_in_notes(zip(match.names, (response, target), strict=True), rules)
        found = replace(_result(agent, match, notes), method="search")
        if file:
            policy, rng = PolicyQuery(target, rules, None, seed), np.random.default_rng(seed)
            margins = np.zeros(deals)
            with suppress(DrawsError):  # its hands cannot be weighed exactly, so the match stands
                for record in records.read(file):
                    deal, seat = record.metadata["deal"], record.metadata["game"]
                    margins[deal] += total_advantage(record, seat, policy, rng) / 2
                    report(deals, judged=deal + seat)
                return _estimated_from(margins, found)
        return found


def _result(agent: AgentOrSpec, match: arena.MatchResult, notes: tuple[str, ...]) -> ExploitResult:
    name = str(agent) if isinstance(agent, str | Path) else name_of(agent)
    return ExploitResult(
        name, None, 0, match.margin, match.interval, match.deals, match.seed, notes
    )


def _estimated_from(margins: Array, found: ExploitResult) -> ExploitResult:
    margin = float(margins.mean())
    reach = t_quantile(len(margins) - 1) * float(margins.std(ddof=1)) / len(margins) ** 0.5
    interval = margin - reach, margin + reach
    return replace(found, margin=margin, interval=interval, match_margin=found.margin)
