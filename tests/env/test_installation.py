"""Importing and compiling, each in a fresh process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import scopa_env

HEAVY = {"torch", "scipy.stats", "scipy.linalg", "matplotlib", "PIL", "pygame", "jinja2", "rich"}
HEAVY |= {"pandas", "typer", "dask", "safetensors", "scopa_agents", "scopa_train", "scopa_cli"}
PROBE = """
from scopa_env.engine.outer import answer
print(answer(), len(answer.stats.cache_hits))
"""
KERNEL = """
from scopa_env.engine.jit import kernel
from scopa_env.engine.{source} import {name}

@kernel
def {defines}():
    return {result}
"""


def run(code, folder=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.fixture
def install(tmp_path):
    """The real compiler and cache, with a kernel that reads a constant from two imports away."""
    engine = tmp_path / "site" / "scopa_env" / "engine"
    engine.mkdir(parents=True)
    for name in ("engine/jit.py", "engine/cache.py", "engine/compiler.py", "errors.py"):
        shutil.copy(Path(scopa_env.__file__).parent / name, engine.parent / name)
    for name, text in {
        "../__init__": "",
        "__init__": "",
        "constant": "VALUE = 1\n",
        "inner": KERNEL.format(source="constant", name="VALUE", defines="value", result="VALUE"),
        "outer": KERNEL.format(source="inner", name="value", defines="answer", result="value()"),
    }.items():
        (engine / f"{name}.py").write_text(text)
    return tmp_path / "site"


def test_importing_loads_no_heavy_library():
    assert not HEAVY & set(run("import sys, scopa_env; print(*sys.modules)"))


def test_a_read_only_install_is_cached_elsewhere_and_never_stale(install, tmp_path):
    cache, files = tmp_path / "cache", sorted(install.rglob("*"))
    for path in files:
        path.chmod(0o555)
    assert run(PROBE, install, NUMBA_CACHE_DIR=cache) == ["1", "0"]
    assert run(PROBE, install, NUMBA_CACHE_DIR=cache) == ["1", "1"]
    assert sorted(install.rglob("*")) == files  # permissions do not bind root
    for path in files:
        path.chmod(0o755)

    constant = install / "scopa_env" / "engine" / "constant.py"
    before = constant.stat()
    constant.write_text("VALUE = 2\n")
    os.utime(constant, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(PROBE, install, NUMBA_CACHE_DIR=cache) == ["2", "0"]


def test_kernels_run_without_a_writable_cache(install, tmp_path):
    blocked = tmp_path / "file"
    blocked.touch()
    files = sorted(tmp_path.rglob("*"))
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"], blocked)
    assert run(PROBE, install, **folders) == ["1", "0"]
    assert sorted(tmp_path.rglob("*")) == files


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_and_a_damaged_cache_only_cost_a_compilation(install, tmp_path):
    cache = tmp_path / "cache"
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))"
    assert run(no_room + PROBE, install, NUMBA_CACHE_DIR=cache) == ["1", "0"]
    assert run(PROBE, install, NUMBA_CACHE_DIR=cache) == ["1", "0"]
    assert run(PROBE, install, NUMBA_CACHE_DIR=cache) == ["1", "1"]
    for damage in (
        lambda data: data[:40],
        lambda data: data[:1024] + bytes(1024) + data[2048:],
        lambda data: data[:-900] + bytes([data[-900] ^ 1]) + data[-899:],
    ):
        for file in cache.rglob("*.nbc"):
            file.write_bytes(damage(file.read_bytes()))
        assert run(PROBE, install, NUMBA_CACHE_DIR=cache) == ["1", "0"]
    assert run(PROBE, install, NUMBA_CACHE_DIR=cache) == ["1", "1"]


def test_machines_with_different_processors_share_a_cache(install, tmp_path):
    here = {"NUMBA_CACHE_DIR": tmp_path / "cache"}
    elsewhere = here | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    hits = [run(PROBE, install, **machine)[1] for machine in (here, elsewhere, here, elsewhere)]
    assert hits == ["0", "0", "1", "1"]


def test_with_the_compiler_switched_off_the_error_names_the_switch():
    code = """
import scopa_agents, scopa_env
for start in (scopa_env.Game, lambda: scopa_env.BatchEnv(2).reset()):
    try:
        start()
    except scopa_env.ScopaError as error:
        print(str(error).split()[-1])
"""
    assert run(code, NUMBA_DISABLE_JIT=1) == ["NUMBA_DISABLE_JIT"] * 2


def test_code_filed_under_the_wrong_signature_is_not_run(install, tmp_path):
    kernel = "from scopa_env.engine.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    (install / "scopa_env" / "engine" / "twice.py").write_text(kernel)
    probe = "from scopa_env.engine.twice import double; print(double(1), double(0.75))"
    assert run(probe, install, NUMBA_CACHE_DIR=tmp_path / "cache") == ["2", "1.5"]
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert run(probe, install, NUMBA_CACHE_DIR=tmp_path / "cache") == ["2", "1.5"]
