"""The agents and the games that the page may choose. It names them, and never sends a spec."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from scopa_agents import load
from scopa_agents.external.program import OUTSIDE_KINDS, program_for
from scopa_agents.networks.runs import Run
from scopa_agents.specs import BUILT_IN, parse_spec
from scopa_agents.viewer.formatting import game_title, preset_title, shortened
from scopa_cli.session import seat_specs
from scopa_env import PRESETS, Rules, ScopaError
from scopa_env.checks import check_choice, show
from scopa_env.rules import resolve_rules

USUAL_AGENT = "champion"

_TARGETS = (11, 21)
_SEATINGS = {
    "Two": {"players": 2, "teams": False},
    "Three": {"players": 3, "teams": False},
    "Four, in pairs": {"players": 4, "teams": True},
    "Four, each alone": {"players": 4, "teams": False},
}
_LONGEST_OPTION = 18
# The order is that of docs/strength.md.
_LEVELS = {
    "champion": ("hardest", "A neural network that also plays its moves out before it picks one."),
    "ppo": ("very hard", "A neural network that learned by playing itself."),
    "ismcts": ("hard", "It tries each move on a thousand possible deals."),
    "heuristic": ("medium", "It counts the cards and follows rules of thumb."),
    "greedy": ("easy", "It takes what it can, and never looks ahead."),
    "random": ("easiest", "It plays any legal move."),
}


class Lobby:
    """It opens on the first agent named, and on `rules` or else those that this agent learned."""

    def __init__(self, named: Sequence[str], rules: Rules | None = None) -> None:
        self.agents: dict[str, str] = {}
        self._trained_for: dict[str, Rules] = {}
        for text in named:
            self._add(text.strip())
        for name in (USUAL_AGENT, *reversed(BUILT_IN)):
            self.agents.setdefault(name, name)
        self._games = {name: Rules.preset(name) for name in PRESETS}
        self._titles = {name: preset_title(name) for name in PRESETS}
        for trained in self._trained_for.values():
            self._offer(trained)
        self._first = rules or self._trained_for.get(next(iter(self.agents)), Rules())
        self._first_game = self._offer(self._first)

    def spec(self, name: object) -> str:
        return self.agents[str(check_choice("agent", name, list(self.agents)))]

    def rules(self, choice: Mapping[str, Any]) -> Rules:
        game = self._games[check_choice("game", choice.get("game", "scopa"), list(self._games))]
        fields = {name: choice[name] for name in ("players", "teams", "target") if name in choice}
        return resolve_rules(game, **fields)

    def specs(self, choice: Mapping[str, Any], rules: Rules) -> list[str | None]:
        """By seat. The person has seat 0, unless a `player` is to take it and be watched."""
        opponent, player = choice.get("opponent", USUAL_AGENT), choice.get("player")
        partner = choice.get("partner") or player or opponent
        for name in (opponent, player or opponent, partner if rules.teams else opponent):
            self.spec(name)
            if (players := self._trained_for.get(name, rules).players) != rules.players:
                raise ScopaError(f"{name} was trained for {players} players, not {rules.players}")
        specs = seat_specs(rules, 0, self.spec(opponent), self.spec(partner))
        return [self.spec(player) if player else None, *specs[1:]]

    def as_json(self) -> dict[str, Any]:
        first, names = self._first, list(self.agents)
        return {
            "agents": list(map(self._describe, names, shortened(names, _LONGEST_OPTION))),
            "adviser": USUAL_AGENT,
            "games": [self._entry(name) for name in self._games],
            "targets": sorted({*_TARGETS, first.target or _TARGETS[0]}),
            "first": {
                "game": self._first_game,
                "players": first.players,
                "teams": first.teams,
                "target": first.target or self._games[self._first_game].target or _TARGETS[0],
            },
        }

    def _describe(self, name: str, short: str) -> dict[str, str]:
        spec = self.agents[name]
        level, about = _LEVELS.get(spec, ("", "An agent of your own."))
        return {"name": name, "title": f"{short} ({level})" if level else short, "about": about}

    def _add(self, text: str) -> None:
        """A mistake in a spec is found now, in the terminal, and not in the middle of a game."""
        spec = parse_spec(text)
        if self.agents.setdefault(spec.name, text) != text:
            raise ScopaError(f"two agents are named {show(spec.name)}")
        if spec.kind in OUTSIDE_KINDS:
            program_for(spec)
        else:
            load(text)
        if spec.kind == "run":
            self._trained_for[spec.name] = Run.open(spec.target).rules

    def _offer(self, rules: Rules) -> str:
        """The name of a game that can be played by these rules, which is added if there is none."""
        free = {"players": rules.players, "teams": rules.teams, "target": rules.target}
        for name, game in self._games.items():
            with suppress(ScopaError):
                if game.players in (2, rules.players) and resolve_rules(game, **free) == rules:
                    return name
        name = f"house_{len(self._games)}"
        self._games[name] = rules
        title = game_title(rules)
        alike = sum(each.startswith(title) for each in self._titles.values())
        self._titles[name] = f"{title} ({alike + 1})" if alike else title
        return name

    def _entry(self, name: str) -> dict[str, Any]:
        rules, seatings = self._games[name], []
        for title, seating in _SEATINGS.items():
            with suppress(ScopaError):  # the deck may not go round
                resolve_rules(rules, **seating)
                if rules.players in (2, seating["players"]):
                    seatings.append({"title": title, **seating})
        return {
            "name": name,
            "title": self._titles[name],
            "seatings": seatings,
            "target": rules.target,
        }
