"""One game between a person and agents."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from rich.text import Text

from scopa_agents import Agent, load
from scopa_agents.arena.seeds import deck_seeds, player_seeds
from scopa_agents.arena.wording import describe_rules
from scopa_agents.review import Appraiser
from scopa_agents.seats import check_answer
from scopa_agents.specs import parse_spec
from scopa_cli.tabletop.blame import blaming
from scopa_cli.tabletop.choosing import is_rank, moves_meant, pick_one, what_cards_do
from scopa_cli.tabletop.commentary import Commentary
from scopa_cli.tabletop.screen import Screen, seat_names, short_name
from scopa_cli.terminal import printable
from scopa_env import Game, Move, Rules, ScopaError, View, records
from scopa_env.checks import public_seed
from scopa_env.narration import side_names

_HELP = """\
Type a card ({card}), just its rank (7), or a whole move ({move}). Or:
  hint        what a strong player would do
  moves       every move that you can make
  piles       the cards captured so far
  save FILE   add this game to a file of records when it ends, or when you leave
  quit        leave, as do Ctrl-C and Ctrl-D"""
_EXAMPLES = {
    "italian": {"card": "7d", "move": "7dx3c+4s"},
    "french": {"card": "7d 7h 7s 7c", "move": "7dx3h+4s"},
}


class LeftError(Exception):
    """The person has typed `quit`."""


def _labels(players: Sequence[str], own_seat: int, rules: Rules) -> list[str]:
    """With several agents at the table, where each sits says more than its name."""
    if rules.players == 2:
        return seat_names(players)
    across = ["Partner" if rules.teams else "Across"] if rules.players == 4 else []
    around = [short_name(players[own_seat]), "Right", *across, "Left"]
    return [around[(seat - own_seat) % rules.players] for seat in range(rules.players)]


class Session(ExitStack):
    """`specs` names the agent at each seat, and has None at the person's."""

    def __init__(
        self, screen: Screen, rules: Rules, specs: Sequence[str | None], name: str, seed: int
    ) -> None:
        super().__init__()
        self.screen, self.seed = screen, seed
        self.game = Game(rules, public_seed(deck_seeds(seed, range(1))[0]))
        self.players = [name if spec is None else parse_spec(spec).name for spec in specs]
        self.record_file: Path | None = None
        self._specs, self._seat = specs, specs.index(None)
        self.commentary = Commentary(screen, _labels(self.players, self._seat, rules))
        self._seeds = player_seeds(seed, range(1), rules)[0, 0].tolist()
        self._agents: dict[int, Agent] = {}
        self._adviser_spec = ""
        self._adviser: Agent | None = None
        self._forfeit: records.Forfeit | None = None

    def seat_agents(self, adviser: str) -> None:
        """The adviser is loaded only if a hint is asked for."""
        self._adviser_spec = adviser
        parse_spec(adviser)
        for seat, spec in enumerate(self._specs):
            if spec is not None:
                self._agents[seat] = self._load(spec, seat)

    def save_to(self, path: Path) -> None:
        """Try the file now, so that a mistake in its name cannot lose a whole game."""
        records.Writer(path).close()
        self.record_file = path

    def run(self) -> None:
        screen, game = self.screen, self.game
        self._introduce()
        while not game.over:
            rounds = len(game.rounds)
            move = self._ask() if game.seat == self._seat else self._agents_move()
            for line in self.commentary.play(game, move):
                screen.say(line)
            if len(game.rounds) > rounds:
                self.commentary.score(game)
                screen.say()
                if not game.over and screen.is_interactive:
                    self._pause()
        screen.say(self.commentary.outcome(game), style="bold")

    def offer_to_save(self) -> None:
        while self.record_file is None and self.screen.is_interactive:
            if not (name := self.screen.ask("File to save this game in (Enter for none): ")):
                return
            self._try_to_save(name)

    def save(self) -> None:
        if self.record_file is not None:
            record = records.Record.from_game(self.game, self.players, self._forfeit)
            records.write(self.record_file, record)
            self.screen.say(f"Saved in {printable(str(self.record_file))}; scopa replay shows it.")

    def _introduce(self) -> None:
        screen, names = self.screen, self.commentary.names
        rules = describe_rules(self.game.rules).replace("games to", "a game to")
        sides = " against ".join(side_names(names, self.game.rules))
        screen.say(Text(sides, "bold"), f" (seed {self.seed})")
        screen.say(rules.replace("single rounds", "one round"))
        if len(names) > 2:
            others = (f"{names[at]} is {short_name(self.players[at])}" for at in self._agents)
            screen.say(", ".join(others), ". Play goes to the right.")
        if screen.deck == "french":
            screen.say("Diamonds are the coins; J Q K count 8 9 10. Type d h s c for the suits.")
        screen.say("Type a card to play it, or: hint, moves, piles, save, help, quit.")

    def _load(self, spec: str, seat: int) -> Agent:
        agent = load(spec)
        if close := getattr(agent, "close", None):
            self.callback(close)
        if reset := getattr(agent, "reset", None):
            with blaming(spec):
                reset(self._seeds[seat])
        return agent

    def _agents_move(self) -> Move:
        view = self.game.view()
        try:
            with blaming(str(self._specs[view.seat])):
                return check_answer(view, self._agents[view.seat].act(view))
        except ScopaError as error:
            self._forfeit = records.Forfeit(view.side, str(error))
            raise

    def _pause(self) -> None:
        while answer := self.screen.ask("Press Enter for the next round. "):
            word, _, rest = answer.partition(" ")
            if word.lower() in ("q", "quit", "exit"):
                raise LeftError
            if word.lower() != "save":
                return
            self._try_to_save(rest)

    def _ask(self) -> Move:
        screen, view = self.screen, self.game.view()
        self.commentary.heading(self.game)
        self.commentary.standing(view)
        screen.lay_out("Table", view.table)
        screen.lay_out("Hand", view.hand, what_cards_do(view))
        only = view.legal_moves[0] if len(view.legal_moves) == 1 else None
        while True:
            answer = screen.ask("Your card (Enter plays it)> " if only else "Your card> ")
            try:
                move = self._obey(answer, view) if answer else only
            except ScopaError as error:
                screen.say(printable(str(error)), style="yellow")
                continue
            if move is not None:
                return move

    def _obey(self, answer: str, view: View) -> Move | None:
        screen, (word, _, rest) = self.screen, answer.partition(" ")
        match word.lower():
            case "quit" | "exit" | "q" if not is_rank(word.lower(), screen.deck):
                raise LeftError
            case "help" | "?":
                screen.say(_HELP.format(**_EXAMPLES[screen.deck]))
            case "hint" | "h":
                with blaming(self._adviser_spec):
                    self._hint(view)
            case "moves" | "m":
                return pick_one(screen, view.legal_moves, always_asks=True)
            case "piles" | "p":
                names = side_names(self.commentary.names, view.rules)
                for name, pile in zip(names, view.piles, strict=True):
                    screen.say(f"{name}: ", screen.cards(pile))
            case "save":
                self._try_to_save(rest)
            case _:
                return pick_one(screen, moves_meant(answer.lower(), view, screen.deck))
        return None

    def _hint(self, view: View) -> None:
        screen = self.screen
        self._adviser = self._adviser or self._load(self._adviser_spec, self._seat)
        name = short_name(parse_spec(self._adviser_spec).name)
        if not isinstance(self._adviser, Appraiser) or len(view.legal_moves) == 1:
            screen.say(f"{name} would ", screen.move(check_answer(view, self._adviser.act(view))))
            return
        values = self._adviser.move_values(view)
        ranked = sorted(values, key=values.__getitem__, reverse=True)
        screen.say(f"{name} would ", screen.move(ranked[0]), ". The margin it expects this round:")
        for move in ranked[:5]:
            screen.say(f"  {values[move]:+5.1f}  ", screen.move(move))

    def _try_to_save(self, name: str) -> None:
        try:
            self.save_to(Path(name.strip().strip("\"'") or self.record_file or "games.jsonl"))
        except ScopaError as error:
            self.screen.say(printable(str(error)), style="yellow")
        else:
            if not self.game.over:
                file = printable(str(self.record_file))
                self.screen.say(f"The game will be added to {file} when it ends or you leave.")
