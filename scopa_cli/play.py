"""`scopa play`: a person against agents, in the terminal."""

from pathlib import Path
from typing import Annotated

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling

USUAL_TARGET = 11


def play(
    opponent: Annotated[
        str, typer.Option(metavar="AGENT", help="Who plays the other sides.")
    ] = "champion",
    partner: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT", help="Your partner in a team game.  [default: as the opponent]"
        ),
    ] = None,
    hint: Annotated[str, typer.Option(metavar="AGENT", help="Who gives hints.")] = "champion",
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Your name.")] = "You",
    seat: Annotated[int, typer.Option(metavar="N", help="Your seat. Seat 0 leads first.")] = 0,
    deck: options.Deck = "italian",
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the game to this file of records.")
    ] = None,
    seed: options.Seed = None,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
) -> None:
    """Play a game yourself: to 11, unless the rules or --target say otherwise."""
    from scopa_cli.tabletop.dialogue import Dialogue, LeftError
    from scopa_cli.tabletop.screen import Screen
    from scopa_cli.tabletop.session import Session, seat_specs
    from scopa_env import ScopaError
    from scopa_env.checks import check_seed
    from scopa_env.rules import resolve_rules

    announce_compiling()
    overrides = options.rule_overrides(players, target, rule)
    usual = resolve_rules(variant).target or USUAL_TARGET
    rules = resolve_rules(variant, **{"target": usual} | overrides)
    if partner is not None and not rules.teams:
        raise ScopaError("--partner needs rules with partnerships, such as --variant scopone")
    specs = seat_specs(rules, seat, opponent, partner)
    screen = Screen(deck)
    with Session.deal(rules, specs, name, check_seed(seed)) as session:
        dialogue = Dialogue(screen, session, hint)
        session.seat_agents()
        if record is not None:
            dialogue.save_to(record)
        try:
            dialogue.run()
            dialogue.offer_to_save()
        except (LeftError, EOFError, KeyboardInterrupt):
            screen.say("\nArrivederci.")
        finally:
            dialogue.save()
