"""Real builds and launches for a GPU, down to a driver that stands in for one."""

import ctypes
import gc
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
import torch

from benchmarks import stand_in_gpu as stand_in
from scopa_agents.sampling import draw_options
from scopa_env import BatchEnv, ScopaError
from scopa_env.devices import require_kernels
from scopa_env.engine.rows import RowKernel
from scopa_env.engine.state import STATE
from scopa_train.kernels import write_rewards
from tests.support.devices import WAYS_TO_TRAIN, assert_same_games, loss_of_a_batch, network_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(torch.cuda.is_available(), reason="test_gpu.py has the real driver"),
]


@pytest.fixture
def launched():
    with stand_in.stand_in_gpu(computes=True) as launched:
        yield launched


@pytest.fixture
def cuda(launched):
    """As in a new process, which has loaded no kernel."""
    from scopa_env.engine import cuda

    cuda.gpu.cache_clear()
    return cuda


@pytest.fixture
def built(cuda, monkeypatch, tmp_path):
    """The PTX of each build, which begins with nothing on disk for two small kernels."""
    texts, compile_ptx = [], cuda.compile_ptx
    monkeypatch.setattr(cuda, "compile_ptx", lambda *a: texts.append(compile_ptx(*a)) or texts[-1])
    for kernel in (write_rewards, draw_options):
        monkeypatch.setattr(kernel._gpu_files, "_folder", tmp_path)
    return texts


def pay(games=3):
    states = torch.zeros(games, STATE.itemsize, dtype=torch.uint8)
    arguments = states, True, torch.empty(games, 0), torch.empty(games, dtype=torch.bool)
    write_rewards(*arguments)
    return arguments


def test_every_row_kernel_is_built_loaded_and_launched(cuda):
    for observation in ("history", "moves"):
        assert_same_games("cpu", "scopa", 2, 2, observation=observation, on_illegal="wrap")
    for settings in (*WAYS_TO_TRAIN, {}):
        loss_of_a_batch(*network_for(settings, "cpu"))
    kernels = {each.row_function for each in gc.get_objects() if type(each) is RowKernel}
    left_out = kernels - {key[0] for key in cuda.gpu(stand_in.CARD)._kernels}
    # Gymnasium's environments and policies call these on arrays alone.
    assert {each.__name__ for each in left_out} == {"play_moves", "take_actions", "show_slots"}


@pytest.mark.parametrize("on_illegal", ["raise", "wrap"])
@pytest.mark.parametrize("observation", ["compact", "moves"])
def test_an_unchecked_step_is_one_launch_and_nothing_else(launched, observation, on_illegal):
    options = {"observation": observation, "on_illegal": on_illegal, "check_actions": False}
    batch = BatchEnv(8, seed=1, device="cpu", **options)
    batch.reset()
    actions, before = batch.sample_actions(), launched.count
    with stand_in.TorchWork([]) as work:
        batch.step(actions)
    assert (launched.count - before, work.operations, work.waits) == (1, 0, 0)


def test_a_training_batch_takes_two_launches_a_play_and_few_waits():
    work = stand_in.work_of_a_batch(games=64)
    assert (work["launches"], work["waits"]) == (2 * 36 + 4, 16)


def test_the_driver_gets_the_parameters_that_a_kernel_declares(launched, built):
    def received():
        kinds = re.findall(r"^\s*\.param \.(\w+)", built[-1], re.MULTILINE)
        formats = [{"u64": "q", "u8": "?", "f64": "d"}[kind] for kind in kinds]
        values = (bytes(launched.parameters[index].contents) for index in range(len(kinds)))
        return [struct.unpack_from(*each)[0] for each in zip(formats, values, strict=True)]

    states, _, rewards, over = pay(300)
    assert received() == [
        300,
        *(0, 0, 300, STATE.itemsize, states.data_ptr(), 300, STATE.itemsize),
        True,
        *(0, 0, 0, 4, rewards.data_ptr(), 300, 0, 0, 4),
        *(0, 0, 300, 1, over.data_ptr(), 300, 1),
    ]
    assert (launched.blocks, launched.threads, launched.stream) == (3, 128, stand_in.STREAM)
    seeds, logits = torch.tensor([1]), torch.zeros(2)
    draw_options(seeds, logits, torch.tensor([0, 2]), 0.25, logits, seeds)
    assert (len(received()), received()[22]) == (37, 0.25)
    with pytest.raises(ValueError, match="contiguous"):
        write_rewards(states[::2], True, rewards, over)


def test_tables_lie_in_global_memory(cuda):
    from scopa_env.engine.core import count_moves

    types = map(cuda._type_of, (torch.empty(0, dtype=torch.uint8), torch.tensor([0])))
    ptx = cuda.compile_ptx(count_moves.row_function, list(types), (9, 0))
    assert "ld.global.nc" in ptx
    assert ".const" not in ptx


@pytest.mark.parametrize("context", [0, 1])  # none, and that of another card
def test_a_launch_goes_to_its_tensors_card_and_leaves_the_threads_own(launched, built, context):
    def in_a_new_thread():
        stand_in.driver().cuCtxSetCurrent(ctypes.c_int64(context))
        pay()
        stand_in.driver().cuCtxGetCurrent(ctypes.byref(after := ctypes.c_int64()))
        return after.value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_a_new_thread).result() == context
    assert launched.card == stand_in.CARD


def test_a_kernel_is_built_again_only_for_damage_another_gpu_or_compiler(cuda, built, tmp_path):
    def builds_in_a_new_process():
        cuda.gpu.cache_clear()
        built.clear()
        pay(), pay(5)
        return len(built)

    assert [builds_in_a_new_process() for _ in range(2)] == [1, 0]
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert [builds_in_a_new_process() for _ in range(2)] == [1, 0]
    with patch.object(torch.cuda, "get_device_capability", lambda _: (8, 0)):
        assert builds_in_a_new_process() == 1
    with patch.object(cuda, "version", lambda _: "99"):
        assert builds_in_a_new_process() == 1
    assert builds_in_a_new_process() == 0


def test_an_old_driver_an_old_gpu_and_a_missing_compiler_are_named(cuda, monkeypatch):
    def refusal():
        with pytest.raises(ScopaError) as caught:
            require_kernels(torch.device("cuda", stand_in.CARD))
        return str(caught.value)

    with patch.object(torch.cuda, "get_device_capability", lambda _: (7, 0)):
        assert "this GPU, which is sm_70" in refusal()
    monkeypatch.setattr(ctypes.c_int.in_dll(stand_in.driver(), "version"), "value", 12080)
    assert "driver is for CUDA 12: update" in refusal()
    missing = cuda.pathfinder.DynamicLibNotFoundError('Failure finding "libnvvm.so"')
    with patch.object(cuda.pathfinder, "load_nvidia_dynamic_lib", side_effect=missing):
        assert re.search(r'libnvvm.*pip install ".\[cuda\]"', refusal())
