"""A game as plain text."""

from scopa_env.cards import spell
from scopa_env.game import Game


def describe(game: Game, viewer: int | None = None) -> str:
    """The whole table with every hand open, or only the viewer's."""
    rules, view = game.rules, game.view()
    target = f" to {rules.target}" if rules.target else ""
    lines = [
        f"Round {len(game.rounds) + (not game.over)}{target}, {view.stock} cards in the stock",
        f"  table   {spell(view.table) or '-'}",
    ]
    for seat in range(rules.players):
        marker = ">" if seat == view.to_move else " "
        cards = game.view(seat).hand
        hand = spell(cards) if viewer in (None, seat) else " ".join("?" * len(cards))
        lines.append(f"{marker} seat {seat}  {hand or '-'}")
    for side, pile in enumerate(view.piles):
        lines.append(
            f"  side {side}  cards {len(pile)}, scope {view.scope[side]}, total {view.totals[side]}"
        )
    if view.history:
        lines.append("Last move: seat {} played {}".format(*view.history[-1]))
    if game.over:
        lines.append("A tie" if game.winner is None else f"Side {game.winner} wins")
    return "\n".join(lines)
