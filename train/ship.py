"""Put finished runs into the package: the network alone, at half precision.

scopa train --config train/configs/scopa.toml --out runs/scopa
python train/ship.py runs/scopa
"""

import sys
from pathlib import Path

import numpy as np

from scopa_agents.networks.pretrained import WEIGHTS
from scopa_agents.networks.runs import NETWORK_PREFIX, Checkpoint, Run


def ship(folder: Path) -> None:
    run = Run.open(folder)
    checkpoint = run.read()
    shipped = Run(WEIGHTS / folder.name, run.info)
    shipped.folder.mkdir(parents=True, exist_ok=True)
    shipped.save()
    network = checkpoint.part(NETWORK_PREFIX)
    halved = {NETWORK_PREFIX + name: values.astype(np.float16) for name, values in network.items()}
    shipped.write("latest", Checkpoint(halved, checkpoint.progress))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        ship(Path(argument))
