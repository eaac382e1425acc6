"""Launching a function of one row on a GPU, a thread a row. This is all that only a GPU can run."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import torch
from numba import cuda
from numba.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv import nvvm
from numba.cuda.target import CUDATargetContext

from scopa_env.engine.state import STATE

THREADS_PER_BLOCK = 128


def launch(row_function: Any, arguments: Sequence[Any]) -> None:
    """Queue the kernel on torch's own stream, so that it keeps its place among torch's work."""
    count, device = len(arguments[0]), arguments[0].device
    if not count:
        return
    with torch.cuda.device(device), warnings.catch_warnings():  # numba follows torch's device
        warnings.filterwarnings("ignore", "Grid size")  # a small batch is no mistake
        given = tuple(_shared_with_numba(each) for each in arguments)
        compiled = _compiled(row_function, signature_of(arguments), device.index)
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        compiled[-(-count // THREADS_PER_BLOCK), THREADS_PER_BLOCK, stream](count, given)


def signature_of(arguments: Sequence[Any]) -> tuple[Any, Any]:
    """The types of a thread's arguments. They are the same for tensors on any device."""
    return numba.int64, numba.types.Tuple([_type_of(each) for each in arguments])


def thread_of(row_function: Any) -> Any:
    def thread(count: int, arguments: Any) -> None:
        index = cuda.grid(1)
        if index < count:
            row_function(index, *arguments)

    return thread


@contextmanager
def tables_in_global_memory() -> Iterator[None]:
    """numba puts tables in constant memory, which is too small and serves one address at a time."""
    usual = CUDATargetContext.make_constant_array

    def in_global_memory(*arguments: Any) -> Any:
        constant, nvvm.ADDRSPACE_CONSTANT = nvvm.ADDRSPACE_CONSTANT, nvvm.ADDRSPACE_GLOBAL
        try:
            return usual(*arguments)
        finally:
            nvvm.ADDRSPACE_CONSTANT = constant

    with global_compiler_lock:
        CUDATargetContext.make_constant_array = in_global_memory
        try:
            yield
        finally:
            CUDATargetContext.make_constant_array = usual


@cache
def _compiled(row_function: Any, signature: tuple[Any, Any], _card: int) -> Any:
    with tables_in_global_memory():
        return cuda.jit(signature)(thread_of(row_function))


def _type_of(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return numba.typeof(value)
    if not value.is_contiguous():
        raise ValueError("kernels take contiguous tensors only")
    if value.dtype == torch.uint8:
        return numba.from_dtype(STATE)[::1]
    return numba.types.Array(_element(value.dtype), value.ndim, "C")


@cache
def _element(dtype: torch.dtype) -> Any:
    return numba.from_dtype(torch.empty(0, dtype=dtype, device="cpu").numpy().dtype)


def _shared_with_numba(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    if value.dtype == torch.uint8:
        return cuda.as_cuda_array(value.view(-1), sync=False).view(STATE)
    return cuda.as_cuda_array(value, sync=False)
