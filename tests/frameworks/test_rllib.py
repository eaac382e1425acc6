"""The RLlib example, briefly. `make test-rllib` installs Ray and runs this."""

import ipaddress
import re
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("ray"), reason="needs Ray")]

EXAMPLE = Path(__file__).parents[2] / "examples" / "rllib_self_play.py"


def addresses_of(process):
    """Both ends of every socket that the process and its descendants hold now."""
    sockets = []
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            sockets += each.net_connections()
    ends = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    return {ipaddress.ip_address(end.removeprefix("::ffff:")) for end in ends}


def test_self_play_beats_greedy_and_ray_stays_on_loopback(tmp_path):
    command = [sys.executable, EXAMPLE, "--steps=16384", "--deals=1000"]
    addresses = set()
    with (tmp_path / "out").open("w") as out, psutil.Popen(command, stdout=out) as process:
        while process.poll() is None:
            addresses |= addresses_of(process)
            time.sleep(0.2)
    assert process.returncode == 0
    low = re.search(r"against greedy: margin \S+ \((\S+) to", (tmp_path / "out").read_text())[1]
    assert float(low) > 0
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
