"""Where everything stands in an observation. The kernels, the named slices and the docs read this.

Version 0 is frozen: a change here is a new version beside it.
"""

from typing import NamedTuple

import numpy as np

from scopa_env.engine.state import MAX_PLAYERS


class Field(NamedTuple):
    name: str
    width: int
    rows: str  # "", "seat", "side", "other seat" or "slot"
    highest: int
    meaning: str

    def size(self, players: int, slots: int = 0) -> int:
        return self.width * {"": 1, "other seat": players - 1, "slot": slots}.get(
            self.rows, players
        )


_COMPACT = (
    Field("hand", 40, "", 1, "the observer's cards"),
    Field("table", 40, "", 1, "the cards on the table"),
    Field("pending", 40, "", 1, "the card whose capture the observer is choosing"),
    Field("picks", 40, "", 1, "the table cards picked so far for that card"),
    Field("piles", 40, "side", 1, "the cards captured in this round"),
    Field("played", 40, "seat", 1, "the cards played in this round"),
    Field("last_card", 40, "seat", 1, "the card of the seat's last move in this round"),
    Field("last_taken", 40, "seat", 1, "the cards which that move took"),
    Field("scope", 1, "side", 20, "scope in this round"),
    Field("totals", 1, "side", 127, "points from finished rounds, capped at 127"),
    Field("last_capturer", 1, "side", 1, "who captured last; all 0 if nobody has"),
    Field("hand_counts", 1, "seat", 20, "cards in hand"),
    Field("leader", 1, "seat", 1, "who led this round"),
    Field("to_move", 1, "seat", 1, "whose turn it is; all 0 when the game is over"),
    Field("stock", 1, "", 40, "cards not yet dealt"),
)
_HISTORY = (
    *_COMPACT,
    Field("played_at", 40, "", 40, "by card, the play (from 1) that laid it; else 0"),
    Field("taken_at", 40, "", 40, "by card, the play that took it from the table; else 0"),
)
_STATE = (
    *_HISTORY,
    Field("other_hands", 40, "other seat", 1, "the hands of seats 1 and up"),
    Field("stock_order", 40, "", 40, "by card, its place (from 1) in the stock; else 0"),
)
FIELDS = {"compact": _COMPACT, "history": _HISTORY, "state": _STATE}

# [players, field]: where the field starts. Each layout begins with the one before it.
START = np.array(
    [
        np.cumsum([0, *(field.size(players) for field in _STATE)])
        for players in range(MAX_PLAYERS + 1)
    ],
    np.int64,
)

_index = [field.name for field in _STATE].index
HAND, TABLE, PENDING, PICKS = map(_index, ("hand", "table", "pending", "picks"))
PILES, PLAYED, LAST_CARD, LAST_TAKEN = map(_index, ("piles", "played", "last_card", "last_taken"))
SCOPE, TOTALS, LAST_CAPTURER = map(_index, ("scope", "totals", "last_capturer"))
HAND_COUNTS, LEADER, TO_MOVE, STOCK = map(_index, ("hand_counts", "leader", "to_move", "stock"))
PLAYED_AT, TAKEN_AT = map(_index, ("played_at", "taken_at"))
OTHER_HANDS, STOCK_ORDER = map(_index, ("other_hands", "stock_order"))
