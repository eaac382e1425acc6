"""The record of a run's progress: a CSV file, TensorBoard events and a picture."""

import csv
import time
from contextlib import suppress
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from scopa_env import ScopaError
from scopa_env.files import open_text, replacing
from scopa_train.ppo import DIAGNOSTICS

LEARNING = (*DIAGNOSTICS, "grad_norm", "learning_rate")
EVALUATION = ("margin", "margin_low", "margin_high", "win_rate")
COLUMNS = ("steps", "seconds", "steps_per_second", *LEARNING, *EVALUATION)
_SECONDS_BETWEEN_PICTURES = 60  # drawing takes a good part of a second


class Logs:
    """Opened at a checkpoint's `steps`: whatever a killed run logged after that is dropped."""

    def __init__(self, folder: Path, steps: int, opponent: str) -> None:
        self._folder, self._opponent = folder, opponent
        self._drawn_at = time.monotonic()
        path = folder / "progress.csv"
        kept = [row for row in _whole_rows(path) if row["steps"] <= steps]
        self._evaluated = [row for row in kept if "margin" in row]
        with replacing(path, "utf-8") as file:
            rewritten = csv.DictWriter(file, COLUMNS)
            rewritten.writeheader()
            rewritten.writerows(map(_formatted, kept))
        self._file = path.open("a", newline="", buffering=1)
        self._csv = csv.DictWriter(self._file, COLUMNS)
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1)

    def add(self, row: dict[str, float]) -> None:
        self._csv.writerow(_formatted(row))
        for name in row.keys() - {"steps"}:
            group = "eval" if name in EVALUATION else "ppo" if name in LEARNING else "time"
            self._board.add_scalar(f"{group}/{name}", row[name], row["steps"])
        if "margin" in row:
            self._evaluated.append(row)
            if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_PICTURES:
                self._draw_curve()

    def close(self) -> None:
        for log in (self._file, self._board):
            with suppress(OSError):  # a full disk has been reported by now
                log.close()
        if self._evaluated:
            self._draw_curve()

    def _draw_curve(self) -> None:
        self._drawn_at = time.monotonic()
        from matplotlib.figure import Figure

        steps, margin, low, high = (
            [row[name] for row in self._evaluated] for name in ("steps", *EVALUATION[:3])
        )
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.fill_between(steps, low, high, alpha=0.25, linewidth=0, label="95% interval")
        axes.plot(steps, margin, marker="o", label="margin")
        axes.set(xlabel="cards played", ylabel="points a game")
        axes.set_title(f"Against {self._opponent}", parse_math=False, wrap=True)
        axes.legend(loc="lower right", frameon=False)
        # A picture is no reason to end a run: on Windows, a viewer may hold it open.
        with suppress(OSError), replacing(self._folder / "curve.png") as file:
            figure.savefig(file, format="png", dpi=120)


def _formatted(row: dict[str, float]) -> dict[str, str]:
    return {name: f"{value:.6g}" for name, value in row.items()} | {"steps": str(int(row["steps"]))}


def _whole_rows(path: Path) -> list[dict[str, float]]:
    if not path.is_file():
        return []
    with open_text(path) as file:
        lines = file.read().split("\n")[:-1]  # a last line without its end was cut off
    try:
        return [
            {name: float(row[name]) for name in COLUMNS if row[name] or name == "steps"}
            for row in csv.DictReader(lines)
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise ScopaError(f"{path} is damaged ({error}): mend it, or move it away") from None
