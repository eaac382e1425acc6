"""What a review found, over one game or many. Memory stays flat however long the file is."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from scopa_agents.review import Verdict
from scopa_cli.session import short_names
from scopa_cli.terminal.screen import Screen
from scopa_env import to_position
from scopa_env.records import Record
from scopa_env.text import counted

# By whether the move played captured, and whether the preferred one did.
_KINDS = {
    (False, True): "missed capture",
    (True, False): "needless capture",
    (True, True): "wrong capture",
    (False, False): "wrong card laid",
}


@dataclass
class _Tally:
    rounds: float = 0.0
    choices: int = 0
    agreed: int = 0
    cost: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def per_round(self) -> dict[str, float]:
        return {kind: self.cost[kind] / self.rounds for kind in _KINDS.values()}


@dataclass(frozen=True)
class Mistake:
    game: int  # from 1
    player: str
    verdict: Verdict


class Findings:
    def __init__(self, top: int) -> None:
        self.games = 0
        self.costliest: list[Mistake] = []
        self._top = top
        self._players: defaultdict[str, _Tally] = defaultdict(_Tally)

    def add(self, number: int, record: Record, verdicts: Sequence[Verdict]) -> None:
        self.games += 1
        rules, mistakes = record.rules, []
        for seat in sorted({verdict.view.seat for verdict in verdicts}):
            self._players[record.players[seat]].rounds += len(record.moves) / rules.plays_per_round
        for verdict in verdicts:
            player = record.players[verdict.view.seat]
            tally = self._players[player]
            tally.choices += 1
            tally.agreed += verdict.played == verdict.preferred
            kind = _KINDS[bool(verdict.played.taken), bool(verdict.preferred.taken)]
            tally.cost[kind] += verdict.cost
            if verdict.is_mistake:
                mistakes.append(Mistake(number, player, verdict))
        self.costliest = heapq.nlargest(
            self._top, [*self.costliest, *mistakes], key=lambda mistake: mistake.verdict.cost
        )

    def as_json(self) -> dict[str, Any]:
        players = {
            name: {"choices": each.choices, "agreed": each.agreed, "cost": each.per_round()}
            for name, each in self._players.items()
        }
        costliest = [
            {
                "game": each.game,
                "move": each.verdict.index + 1,
                "player": each.player,
                "played": str(each.verdict.played),
                "preferred": str(each.verdict.preferred),
                "cost": each.verdict.cost,
                "noise": each.verdict.noise,
                "position": to_position(each.verdict.view),
            }
            for each in self.costliest
        ]
        return {"games": self.games, "players": players, "costliest": costliest}

    def show(self, screen: Screen, judge: str) -> None:
        screen.heading(f"{counted(self.games, 'game')} reviewed by {judge}")
        screen.say(
            "Points of margin given away in a round, as estimated from the player's own view"
        )
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        table.add_column(overflow="fold")
        for title in ("choices", "agreed", "in all", *_KINDS.values()):
            table.add_column(title.replace(" c", "\nc"), justify="right", no_wrap=True)
        short = dict(zip(self._players, short_names(list(self._players)), strict=True))
        for name, tally in self._players.items():
            costs = tally.per_round().values()
            table.add_row(
                Text(short[name]),
                f"{tally.choices:,}",
                f"{tally.agreed / tally.choices:.0%}",
                *(f"{cost:.2f}" for cost in (sum(costs), *costs)),
            )
        screen.console.print(table)
        screen.heading("The costliest moves")
        if not self.costliest:
            screen.say("None cost clearly more than the noise of the search.")
        for mistake in self.costliest:
            verdict = mistake.verdict
            where = f"game {mistake.game}, move {verdict.index + 1}, {short[mistake.player]}"
            screen.say(Text(f"{verdict.cost:5.2f}", "bold red"), f"  {where}")
            table_cards, hand = screen.cards(verdict.view.table), screen.cards(verdict.view.hand)
            screen.say("       table ", table_cards, "; hand ", hand)
            played, better = screen.move(verdict.played), screen.move(verdict.preferred)
            screen.say("       chose to ", played, "; better: ", better)
