"""Pictures of cards and of the table. All the artwork is drawn by this code."""

from scopa_env.drawing.animation import save_gif
from scopa_env.drawing.faces import card_image, card_uri
from scopa_env.drawing.table import draw_table

__all__ = ["card_image", "card_uri", "draw_table", "save_gif"]
