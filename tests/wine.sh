#!/usr/bin/env bash
# Windows' Python under Wine, with this checkout installed: tests/wine.sh -m scopa_cli --help
# `tests/wine.sh --set-up` installs it, on x86-64 Debian or Ubuntu with micromamba.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
home=$root/.venv/windows
export WINEPREFIX=$home/prefix WINEDEBUG=-all
# Microsoft's own C and C++ libraries: with Wine's, any error in torch corrupts the heap.
runtime=ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_atomic_wait
export WINEDLLOVERRIDES="$runtime=n,b;mscoree,mshtml,winedbg.exe=" # no .NET, browser or debugger
export KMP_AFFINITY=disabled # torch's OpenMP would ask for a NUMA call that Wine lacks
export MPLBACKEND=agg # there is no screen

set_up() {
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba first: it fetches Python for Windows from conda-forge." >&2
        exit 1
    fi
    if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-gcc >/dev/null; then
        as_root=()
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq \
            --no-install-recommends wine wine64 gcc-mingw-w64-x86-64-win32
    fi
    rm -rf "$home"
    CONDA_OVERRIDE_WIN=10 micromamba create --yes --quiet --prefix "$home/python" \
        --platform win-64 --channel conda-forge python=3.12
    rm "$home/python/DLLs/_wmi.pyd" # Wine has too little of WMI, and Python can do without

    # pip would choose the dependencies of Linux.
    packages=$home/python/Lib/site-packages
    "$root/.venv/bin/python" -m pip install --quiet --target "$home/uv" uv
    "$home/uv/bin/uv" pip install --quiet --python "$root/.venv/bin/python" --target "$packages" \
        --python-platform windows --python-version 3.12 --only-binary :all: \
        --constraint "$root/constraints.txt" -r "$root/pyproject.toml" --extra train --extra dev
    printf 'Z:%s\n' "$root" "$root/agents" "$root/train" >"$packages/scopa.pth"
    echo "import _winapi; vars(_winapi).pop('CopyFile2', 0)" >"$packages/wine.pth" # not in Wine 8

    # Wheels written in Rust ask for this source of random bytes, which Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -o "$home/python/bcryptprimitives.dll" -x c - <<'C'
int SystemFunction036(void *, unsigned);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) {
    return SystemFunction036(bytes, count) & 1;
}
C
    wine winecfg -v win10
}

if [[ ${1-} == --set-up ]]; then
    set_up
else
    # Python under Wine needs pipes for its standard streams.
    true | wine "$home/python/python.exe" "$@" 2>&1 | cat
fi
