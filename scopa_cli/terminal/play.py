"""A game at a terminal: what it shows the person, and what it makes of their answers."""

import re
from collections.abc import Sequence
from pathlib import Path

from rich.columns import Columns
from rich.text import Text

from scopa_agents.external.errors import HostError
from scopa_agents.specs import parse_spec
from scopa_agents.viewer.formatting import rules_title
from scopa_cli.output import printable
from scopa_cli.session import Session, short_name, short_names
from scopa_cli.terminal.screen import Commentary, Screen
from scopa_env import Card, Move, ScopaError, View, records
from scopa_env.cards import FRENCH_RANKS, ITALIAN_RANKS
from scopa_env.checks import show
from scopa_env.text import FRENCH_SYMBOLS, by_rank, card_name, side_names, tell_outcome

# The French deck's courts may be typed as their values too.
_RANKS = {"italian": ITALIAN_RANKS, "french": FRENCH_RANKS | {"8": 8, "9": 9, "10": 10}}
_FRENCH_LETTERS = str.maketrans("dhsc", FRENCH_SYMBOLS)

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


def is_rank(text: str, deck: str) -> bool:
    return text in _RANKS[deck]


def moves_meant(text: str, view: View, deck: str) -> list[Move]:
    """The legal moves that a rank, a card or a whole move names; never none."""
    if is_rank(text, deck):
        rank = _RANKS[deck][text]
        if moves := [move for move in view.legal_moves if move.card.rank == rank]:
            return moves
        raise ScopaError(f"you hold no {text.upper()}: {_holding(view, deck)}")
    if not re.match(r"(\d+|[afcrjqk])\s*[a-z♦♥♠♣♢♡♤♧]\W*(x|$)", text):
        raise ScopaError(f"{show(text)} is no card and no command: {_holding(view, deck)}")
    # Who sees French cards means hearts and clubs by h and c, and has no keys for the symbols.
    wanted = Move.parse(text.translate(_FRENCH_LETTERS) if deck == "french" else text)
    moves = [move for move in view.legal_moves if move.card == wanted.card]
    name = card_name(wanted.card, deck)
    if not moves:
        raise ScopaError(f"you do not hold {name}: {_holding(view, deck)}")
    if wanted.taken and wanted not in moves:
        raise ScopaError(f"{name} cannot take that; type {name} alone to see what it can do")
    return [wanted] if wanted.taken else moves


def _holding(view: View, deck: str) -> str:
    return "your cards are " + " ".join(card_name(card, deck) for card in by_rank(view.hand))


def pick_one(screen: Screen, moves: Sequence[Move], always_asks: bool = False) -> Move | None:
    """Ask which, if there are several. None goes back."""
    if len(moves) == 1 and not always_asks:
        return moves[0]
    options = {str(number): move for number, move in enumerate(moves, start=1)}
    labels = (Text.assemble(f"{key:>3}) ", screen.move(move)) for key, move in options.items())
    screen.console.print(
        Columns(labels, column_first=True) if len(moves) > 12 else Text("\n").join(labels)
    )
    while answer := screen.ask(f"Which one (1 to {len(moves)}, or Enter to go back)? "):
        if answer.rstrip(").") in options:
            return options[answer.rstrip(").")]
        screen.say(f"{show(answer)} is not one of those.")
    return None


def what_cards_do(view: View) -> dict[Card, str]:
    return {move.card: "takes" for move in view.legal_moves if move.taken}


class LeftError(Exception):
    """The person has typed `quit`."""


class Dialogue:
    def __init__(self, screen: Screen, session: Session, adviser: str) -> None:
        self.screen, self.session, self.game = screen, session, session.game
        self.commentary = Commentary(screen, session.names)
        self.record_file: Path | None = None
        self._adviser, self._adviser_name = adviser, short_name(parse_spec(adviser).name)

    def save_to(self, path: Path) -> None:
        """Try the file now, so that a mistake in its name cannot lose a whole game."""
        records.Writer(path).close()
        self.record_file = path

    def run(self) -> None:
        screen, game = self.screen, self.game
        self._introduce()
        while not game.over:
            rounds = len(game.rounds)
            self.commentary.opening(game.view())
            move = self._ask() if game.seat == self.session.seat else self._agents_move()
            for line in self.commentary.play(game, move):
                screen.say(line)
            if len(game.rounds) > rounds:
                self.commentary.score(game)
                screen.say()
                if not game.over and screen.is_interactive:
                    self._pause()
        screen.say(tell_outcome(game, side_names(self.session.names, game.rules)), style="bold")

    def offer_to_save(self) -> None:
        while self.record_file is None and self.screen.is_interactive:
            if not (name := self.screen.ask("File to save this game in (Enter for none): ")):
                return
            self._try_to_save(name)

    def save(self) -> None:
        if self.record_file is not None:
            records.write(self.record_file, self.session.record())
            self.screen.say(f"Saved in {printable(str(self.record_file))}; scopa replay shows it.")

    def _introduce(self) -> None:
        screen, names = self.screen, self.commentary.names
        sides = " against ".join(side_names(names, self.game.rules))
        screen.say(Text(sides, "bold"), f" (seed {self.session.seed})")
        screen.say(rules_title(self.game.rules))
        if len(names) > 2:
            seated = zip(names, short_names(self.session.players), self.session.specs, strict=True)
            others = (f"{name} is {player}" for name, player, spec in seated if spec)
            screen.say(", ".join(others), ". Play goes to the right.")
        if screen.deck == "french":
            screen.say("Diamonds are the coins; J Q K count 8 9 10. Type d h s c for the suits.")
        screen.say("Type a card to play it, or: hint, moves, piles, save, help, quit.")

    def _agents_move(self) -> Move:
        view = self.game.view()
        try:
            return self.session.agents_move(view)
        except ScopaError as error:
            if not isinstance(error, HostError):
                self.session.forfeit = records.Forfeit(view.side, str(error))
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
        screen, advice = self.screen, self.session.hint(self._adviser, view)
        would = Text(f"{self._adviser_name} would ") + screen.move(advice.preferred)
        if len(advice.values) == 1:
            screen.say(would)
            return
        valuer = "it" if advice.are_its_own else "a search"
        screen.say(would, f". The margin {valuer} expects this round:")
        for move, value in list(advice.values.items())[:5]:
            screen.say(f"  {value:+5.1f}  ", screen.move(move))

    def _try_to_save(self, name: str) -> None:
        try:
            self.save_to(Path(name.strip().strip("\"'") or self.record_file or "games.jsonl"))
        except ScopaError as error:
            self.screen.say(printable(str(error)), style="yellow")
        else:
            if not self.game.over:
                file = printable(str(self.record_file))
                self.screen.say(f"The game will be added to {file} when it ends or you leave.")
