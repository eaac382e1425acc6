"""Every kernel that a GPU would run compiles and links for one. This needs no GPU."""

import gc
from types import SimpleNamespace

import pytest

from scopa_env.engine.rows import RowKernel
from tests.support.devices import WAYS_TO_TRAIN, assert_same_games, loss_of_a_batch, network_for

pytestmark = pytest.mark.slow

HOPPER = (9, 0)


def link(ptx):
    from cuda.bindings import nvjitlink

    linker = nvjitlink.create(1, ["-arch=sm_90"])
    nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), "kernel")
    nvjitlink.complete(linker)
    return nvjitlink.get_linked_cubin_size(linker)


def test_every_row_kernel_compiles_and_links(monkeypatch):
    from numba import cuda

    from scopa_env.engine import cuda as launching

    calls, call = set(), RowKernel.__call__

    def watched(kernel, *arguments):
        if hasattr(arguments[0], "is_cuda"):
            calls.add((kernel.row_function, launching.signature_of(arguments)))
        call(kernel, *arguments)

    monkeypatch.setattr(RowKernel, "__call__", watched)
    for observation in ("history", "moves"):
        assert_same_games("cpu", "scopa", 2, 2, observation=observation)
    for settings in (*WAYS_TO_TRAIN, {}):
        loss_of_a_batch(*network_for(settings, "cpu"))
    kernels = {each.row_function for each in gc.get_objects() if type(each) is RowKernel}
    left_out = kernels - {function for function, _ in calls}
    assert {each.__name__ for each in left_out} == {"play_moves"}  # the Gymnasium env's alone

    # The compiler asks the driver which chip is there, and there is none.
    chip = SimpleNamespace(compute_capability=HOPPER)
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: chip)
    for function, signature in sorted(calls, key=str):
        with launching.tables_in_global_memory():
            ptx = cuda.compile_ptx(launching.thread_of(function), signature, cc=HOPPER)[0]
        assert ".const " not in ptx, function
        assert link(ptx.encode()) > 0
