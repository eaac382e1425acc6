"""The limits of a container or a cluster's job, as Linux shows them."""

import psutil
import pytest

from scopa_env import threads

V1_CPU = {"cpu,cpuacct/cpu.cfs_quota_us": "150000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"}
V1_MEMORY = {
    "memory/memory.limit_in_bytes": "5000\n",
    "memory/memory.stat": "cache 900\nrss 7\ntotal_rss 1000\n",
}
V2 = {"cpu.max": "150000 100000\n", "memory.max": "5000\n", "memory.stat": "anon 1000\nfile 900\n"}
V2_NONE = {"cpu.max": "max 100000\n", "memory.max": "max\n", "memory.stat": "anon 1000\n"}


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def confine(tmp_path, monkeypatch):
    def write(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(threads, "OWN_GROUPS", tmp_path / "own")
        monkeypatch.setattr(threads, "GROUPS", tmp_path)
        monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
        threads._cores.cache_clear()

    yield write
    threads._cores.cache_clear()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/\n", V2),
        ("0::/job/step\n", under("job", V2) | under("job/step", V2_NONE)),
        ("4:memory:/docker/ab\n3:cpu,cpuacct:/docker/ab\n2:pids:/\n0::/\n", V1_CPU | V1_MEMORY),
    ],
    ids=["container", "step of a job", "version 1"],
)
def test_a_limit_on_any_group_around_the_process_holds(confine, monkeypatch, own, files):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    confine(own, files)
    assert threads.usable_cores() == threads.default_threads() == 1
    assert threads.available_memory() == 4000


def test_without_a_limit_the_machine_decides(confine):
    confine("1:cpu,cpuacct:/\n0::/\n", V2_NONE | V1_CPU | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"})
    assert threads.usable_cores() == 64
    assert 10**6 < threads.available_memory() <= psutil.virtual_memory().total
