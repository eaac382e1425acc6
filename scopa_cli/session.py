"""One game between a person and agents, or among agents, apart from how it is shown."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from threading import RLock
from typing import Self

from scopa_agents import Agent, load
from scopa_agents.agent import check_answer, close_agent, plays_batches, reset_agent
from scopa_agents.arena.seeds import deck_seeds, player_seeds
from scopa_agents.external.agent import Limits, ProcessAgent
from scopa_agents.external.errors import describe_exception
from scopa_agents.external.program import OUTSIDE_KINDS, program_for
from scopa_agents.review import Advice, Belief, Reviewer, Verdict
from scopa_agents.specs import parse_spec
from scopa_agents.viewer.formatting import shortened
from scopa_cli.output import printable
from scopa_env import Game, Move, Rules, ScopaError, View
from scopa_env.checks import check_path, public_seed
from scopa_env.records import Forfeit, Record

LONGEST_NAME = 24
ADVISER_LIMITS = Limits()


def short_names(names: Sequence[str]) -> list[str]:
    """Safe to print."""
    return shortened(list(map(printable, names)), LONGEST_NAME)


def short_name(name: str) -> str:
    return short_names([name])[0]


def seat_names(names: Sequence[str]) -> list[str]:
    """With its seat added to a name that is there twice."""
    short = short_names(names)
    return [
        f"{name} ({seat})" if short.count(name) > 1 else name for seat, name in enumerate(short)
    ]


def table_names(players: Sequence[str], own_seat: int | None, rules: Rules) -> list[str]:
    """To a person among several agents, where each sits says more than its name."""
    if rules.players == 2 or own_seat is None:
        return seat_names(players)
    across = ["Partner" if rules.teams else "Across"] if rules.players == 4 else []
    around = [short_name(players[own_seat]), "Right", *across, "Left"]
    return [around[(seat - own_seat) % rules.players] for seat in range(rules.players)]


@contextmanager
def blaming(agent: str) -> Iterator[None]:
    try:
        yield
    except ScopaError:
        raise
    except (Exception, SystemExit) as error:
        spec = parse_spec(agent)
        if spec.kind not in ("file", "module"):
            raise
        folder = check_path("the bot", spec.target).resolve().parent
        raise ScopaError(f"{spec.name}: {describe_exception(error, folder)}") from None


def open_reviewer(text: str, seed: int = 0) -> Reviewer:
    """A user's bot advises from a process of its own, where it can be timed out.

    Hints use the default seed, so that `scopa replay --agent` gives their values again.
    """
    spec = parse_spec(text)
    is_apart = spec.kind in OUTSIDE_KINDS
    return Reviewer(ProcessAgent(program_for(spec), ADVISER_LIMITS) if is_apart else text, seed)


def seat_specs(
    rules: Rules, seat: int, opponent: str, partner: str | None = None
) -> list[str | None]:
    """The agent at each seat, and None at the person's."""
    own_side = rules.side_of(seat)
    specs: list[str | None] = [
        partner or opponent if rules.side_of(each) == own_side else opponent
        for each in range(rules.players)
    ]
    specs[seat] = None
    return specs


class Session(ExitStack):
    """`specs` names the agent at each seat, and has None at the person's, if a person plays.

    With `isolates`, a user's bot plays in a process of its own, where it can be timed out.
    """

    def __init__(
        self,
        game: Game,
        players: Sequence[str],
        specs: Sequence[str | None],
        seed: int,
        isolates: bool = False,
    ) -> None:
        super().__init__()
        self.game, self.players, self.specs, self.seed = game, players, specs, seed
        self.seat = specs.index(None) if None in specs else None
        self.names = table_names(players, self.seat, game.rules)
        self.forfeit: Forfeit | None = None
        self.lock = RLock()  # for whoever changes the game while another thread thinks
        self._isolates = isolates
        self._seeds = player_seeds(seed, range(1), game.rules)[0, 0].tolist()
        self._agents: dict[int, Agent] = {}
        self._advisers: dict[str, Reviewer] = {}

    @classmethod
    def deal(cls, rules: Rules, specs: Sequence[str | None], name: str, seed: int) -> Self:
        """A new game, for a person of this name."""
        players = [name if spec is None else parse_spec(spec).name for spec in specs]
        return cls(Game(rules, public_seed(deck_seeds(seed, range(1))[0])), players, specs, seed)

    @property
    def is_over(self) -> bool:
        return self.game.over or self.forfeit is not None

    def seat_agents(self) -> None:
        """Load them all now, and not each at its first move."""
        for seat, spec in enumerate(self.specs):
            if spec is not None:
                self._agent(seat)

    def agents_move(self, view: View) -> Move:
        """The move of the agent whose view this is. A bot's failure is a `ScopaError`."""
        agent = self._agent(view.seat)
        try:
            with blaming(str(self.specs[view.seat])):
                return check_answer(view, agent.act(view))
        except ScopaError:
            del self._agents[view.seat]  # if it is asked again, it is first shown its game again
            raise

    def hint(self, adviser: str, view: View) -> Advice:
        earlier = takewhile(lambda turn: turn != view, self._turns_of(view.seat))
        return self._adviser(adviser).advise(view, earlier)

    def belief(self, adviser: str, view: View) -> Belief:
        return self._adviser(adviser).belief(view)

    def review(self, adviser: str) -> list[Verdict]:
        """Of the person's choices, or of everyone's if no person plays."""
        seats = None if self.seat is None else [self.seat]
        return self._adviser(adviser).review(self.record(), seats)

    def record(self) -> Record:
        return Record.from_game(self.game, self.players, self.forfeit)

    def _adviser(self, spec: str) -> Reviewer:
        """Loaded when it is first asked. Like any agent it is shown views only."""
        if spec not in self._advisers:
            self._advisers[spec] = open_reviewer(spec)
        # Closing ends only its process, so a review still knows the hints that it gave.
        self.callback(self._advisers[spec].close)
        return self._advisers[spec]

    def _turns_of(self, seat: int) -> list[View]:
        """Its view before each move that it has made."""
        with self.lock:
            record = self.record()
        return [view for view, _ in record.decisions() if view.seat == seat]

    def _agent(self, seat: int) -> Agent:
        """One that joins a game under way is shown its turns so far, in case it keeps notes."""
        if seat not in self._agents:
            text = str(self.specs[seat])
            spec = parse_spec(text)
            is_apart = self._isolates and spec.kind in OUTSIDE_KINDS
            agent = ProcessAgent(program_for(spec)) if is_apart else load(text)
            self.callback(close_agent, agent)
            with blaming(text):
                reset_agent(agent, self._seeds[seat])
                for view in self._turns_of(seat):
                    if plays_batches(agent):
                        agent.skip_turn()
                    else:
                        agent.act(view)
            self._agents[seat] = agent
        return self._agents[seat]
