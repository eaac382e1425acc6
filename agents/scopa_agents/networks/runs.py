"""The format of a training run's folder: JSON and safetensors, nothing pickled."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
import safetensors.numpy

from scopa_agents.settings import parse_versioned, read_text
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_choice, check_int, check_path
from scopa_env.engine.state import Array
from scopa_env.features.encode import FEATURES_VERSIONS
from scopa_env.files import replacing
from scopa_env.network_inputs import Sizes, feature_sizes
from scopa_env.pickling import Picklable
from scopa_env.settings import field_types, validate_all
from scopa_env.versions import VERSIONS

RUN_FORMAT, CHECKPOINT_FORMAT = "scopa-run", "scopa-checkpoint"
FORMAT_VERSION = 1
RUN_FILE = "run.json"
CHECKPOINTS = ("latest", "best")
KEPT_FOLDER = "checkpoints"
NETWORK_PREFIX = "network."
# A network learns to play a round once it is dealt, so these two make no difference to it.
_BEYOND_THE_ROUND = ("target", "redeal")


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, Array]
    progress: dict[str, Any]  # steps, iteration, seconds and so on

    def part(self, prefix: str) -> dict[str, Array]:
        return {
            name.removeprefix(prefix): values
            for name, values in self.tensors.items()
            if name.startswith(prefix)
        }


@dataclass(frozen=True)
class RunInfo(Picklable):
    """What `run.json` holds, besides its format and version."""

    id: str  # ties the checkpoints to this file
    network: str
    hidden: list[int]
    rules: dict[str, Any]
    config: dict[str, Any]
    processes: int = 1
    environment_version: int = 0
    features_version: int = FEATURES_VERSIONS[0]


@dataclass(frozen=True)
class Run(Picklable):
    folder: Path
    info: RunInfo

    _derived = ("rules",)

    def __post_init__(self) -> None:
        vars(self)["folder"] = Path(self.folder)

    def __getstate__(self) -> Any:
        """With the folder as text, since Windows cannot unpickle a PosixPath, or the other way."""
        version, arguments, state = super().__getstate__()
        return version, arguments | {"folder": self.folder.as_posix()}, state

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        folder = check_path("a run's folder", folder)
        path = folder / RUN_FILE
        if not path.is_file():
            bot = min(folder.glob("*.py"), default=None)
            hint = f"; for a bot, name its file, such as {bot}" if bot else ""
            raise ScopaError(f"{folder} is not a training run: it has no {RUN_FILE}{hint}")
        fields = parse_versioned(path, read_text(path), RUN_FORMAT, FORMAT_VERSION)
        try:
            info = RunInfo(**validate_all(fields, field_types(RunInfo)))
            Rules(**info.rules)
        except (ScopaError, TypeError) as error:
            raise ScopaError(f"{path} is damaged: {error}") from None
        knows_features = info.features_version in FEATURES_VERSIONS
        if info.environment_version not in VERSIONS or not knows_features:
            raise ScopaError(f"{path} was trained on inputs of a later scopa-env: upgrade it")
        return cls(folder, info)

    @cached_property
    def rules(self) -> Rules:
        return Rules(**self.info.rules)

    @property
    def sizes(self) -> Sizes:
        return feature_sizes(self.rules, self.info.features_version, self.plays_to_win)

    @property
    def plays_to_win(self) -> bool:
        """Whether its network sees the score, and its critic judges the game and not the round."""
        return self.info.config.get("reward") == "win"

    def other_fields(self, rules: Rules) -> list[str]:
        """The fields of these rules that matter to its network, and differ from its own."""
        ignored = ("redeal",) if self.plays_to_win else _BEYOND_THE_ROUND
        fields = (name for name in Rules.__dataclass_fields__ if name not in ignored)
        return [name for name in fields if getattr(rules, name) != getattr(self.rules, name)]

    def is_trained_for(self, rules: Rules) -> bool:
        return rules == self.rules or not self.other_fields(rules)

    def save(self) -> None:
        fields = {"format": RUN_FORMAT, "version": FORMAT_VERSION, **asdict(self.info)}
        with replacing(self.folder / RUN_FILE, "utf-8") as file:
            file.write(json.dumps(fields, indent=2) + "\n")

    def checkpoint_path(self, name: str | int) -> Path:
        """`latest`, `best`, or the step at which one was kept."""
        if not isinstance(name, str):
            return self.folder / KEPT_FOLDER / f"{check_int('checkpoint', name, 0)}.safetensors"
        return self.folder / f"{check_choice('checkpoint', name, CHECKPOINTS)}.safetensors"

    def kept_steps(self) -> list[int]:
        names = (path.stem for path in self.folder.glob(f"{KEPT_FOLDER}/*.safetensors"))
        return sorted(int(name) for name in names if name.isdecimal())

    def read(self, name: str | int = "latest") -> Checkpoint:
        path = self.checkpoint_path(name)
        if not path.is_file():
            kept = ", ".join(map(str, self.kept_steps())) or "none"
            hint = "" if isinstance(name, str) else f"; the steps that the run kept are: {kept}"
            raise ScopaError(f"{path} does not exist{hint}")
        # One read, since a run in progress may replace the file at any moment.
        data = path.read_bytes()
        try:
            tensors = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        except (safetensors.SafetensorError, ValueError, TypeError, KeyError) as error:
            raise ScopaError(f"{path} is damaged: {error}") from None
        text = header.get("__metadata__", {}).get("scopa", "")
        fields = parse_versioned(path, text, CHECKPOINT_FORMAT, FORMAT_VERSION)
        checkpoint = Checkpoint(tensors, fields.get("progress", {}))
        if fields.get("sha256") != _digest(checkpoint):
            raise ScopaError(f"{path} is damaged: its contents do not match their checksum")
        if fields.get("run") != self.info.id:
            raise ScopaError(f"{path} belongs to another run than {self.folder / RUN_FILE}")
        return checkpoint

    def write(self, name: str | int, checkpoint: Checkpoint) -> None:
        fields = {
            "format": CHECKPOINT_FORMAT,
            "version": FORMAT_VERSION,
            "run": self.info.id,
            "sha256": _digest(checkpoint),
            "progress": checkpoint.progress,
        }
        tensors = {name: np.asarray(each, order="C") for name, each in checkpoint.tensors.items()}
        self.checkpoint_path(name).parent.mkdir(exist_ok=True)
        with replacing(self.checkpoint_path(name)) as file:
            file.write(safetensors.numpy.save(tensors, {"scopa": json.dumps(fields)}))


def _digest(checkpoint: Checkpoint) -> str:
    digest = hashlib.sha256(json.dumps(checkpoint.progress, sort_keys=True).encode())
    for name, values in sorted(checkpoint.tensors.items()):
        digest.update(f"{name} {values.dtype.name} {list(values.shape)}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()
