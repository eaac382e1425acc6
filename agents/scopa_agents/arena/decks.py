"""The pictures and the names of a deck's cards, as a page takes them."""

import base64
import contextlib
import hashlib
import io
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

import scopa_env
from scopa_env.cards import CARDS, SUIT_NAMES, Card
from scopa_env.checks import check_choice
from scopa_env.narration import DECKS, rank_name

_SUITS = {"italian": SUIT_NAMES, "french": ("diamonds", "hearts", "spades", "clubs")}
_FIGURES = {
    "italian": {1: "ace", 8: "knave", 9: "knight", 10: "king"},
    "french": {1: "ace", 8: "jack", 9: "queen", 10: "king"},
}
_SIGN_PIXELS = 48


def deck_data(deck: str, width: int) -> dict[str, Any]:
    """By card: `faces` of this width, the `ranks` written on them, and `names` to be read out."""
    check_choice("deck", deck, DECKS)
    return _pictures(deck, width) | {
        "ranks": [rank_name(card, deck) for card in CARDS],
        "suits": _SUITS[deck],
        "names": [_spoken_name(card, deck) for card in CARDS],
    }


def _spoken_name(card: Card, deck: str) -> str:
    name = f"{_FIGURES[deck].get(card.rank, card.rank)} of {_SUITS[deck][card.suit]}"
    return f"{name} ({card.rank})" if card.rank >= 8 else name


@cache
def _pictures(deck: str, width: int) -> dict[str, Any]:
    """As `data:` URIs. Drawing them outlasts a small tournament, so they are cached."""
    sources = [Path(__file__), *sorted(Path(scopa_env.__file__).with_name("drawing").glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    file = Path(platformdirs.user_cache_dir("scopa-env"), f"faces-{deck}-{width}-{digest}.json")
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))
    from scopa_env.drawing import card_uri

    pictures = {
        "faces": [card_uri(card, deck, width) for card in CARDS],
        "back": card_uri(None, deck, width),
        "signs": [_sign_uri(suit, deck) for suit in range(len(SUIT_NAMES))],
    }
    partial = file.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(json.dumps(pictures))
        partial.replace(file)
    return pictures


def _sign_uri(suit: int, deck: str) -> str:
    from scopa_env.drawing.shapes import paint, placed
    from scopa_env.drawing.suits import SIGNS, is_long

    sign = SIGNS[deck][suit]
    upright = placed(sign, scale=0.7, degrees=40) if is_long(suit, deck) else sign
    data = io.BytesIO()
    paint(upright, (_SIGN_PIXELS, _SIGN_PIXELS), _SIGN_PIXELS / 32).save(data, "WEBP", quality=90)
    return f"data:image/webp;base64,{base64.b64encode(data.getvalue()).decode()}"
