"""Draws the pictures in this folder: python docs/images/draw.py"""

from pathlib import Path

from PIL import Image

from scopa_env import Move, view_from_position
from scopa_env.drawing import card_image, draw_table

FOLDER = Path(__file__).parent
POSITION = (
    "target=11 totals=7/6 round=4 hand=7d,10c,1s table=3c,4s,9b,8d,2b scope=1/0 "
    "piles=2d,3d,5c,6c,6s,1c,4c,5s/10d,10b,3s,3b,9s,9d,5b,1b,4d moves=10bx10d"
)


def draw_game() -> None:
    view = view_from_position(POSITION)
    picture = draw_table(view, names=["You", "champion"], move=Move.parse("7dx3c+4s"))
    picture.save(FOLDER / "game.png", optimize=True)


def draw_deck() -> None:
    sheet = Image.new("RGBA", (10 * 96, 4 * 150))
    for card in range(40):
        sheet.paste(card_image(card, width=90), (96 * (card % 10) + 3, 150 * (card // 10) + 3))
    sheet.save(FOLDER / "deck.png", optimize=True)


if __name__ == "__main__":
    draw_game()
    draw_deck()
