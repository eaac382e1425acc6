"""Running a function of one row on a GPU, a thread a row.

numba-cuda compiles it, once for each machine. The driver is then called directly, since numba's
own launches cost the host more time than the GPU takes for a step.
"""

import ctypes
import math
import re
import struct
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numba
import torch
from cuda import pathfinder
from cuda.bindings import driver, nvjitlink

from scopa_env.engine.cache import KernelCache
from scopa_env.engine.state import STATE
from scopa_env.errors import MissingLibraryError, ScopaError

Result = TypeVar("Result")

_THREADS_PER_BLOCK = 128
# With more, the features' kernels would leave an H100 room for only half of 65,536 games at once.
_MAX_REGISTERS = 128
# Each parameter takes 8 bytes. All but these are integers.
_FORMATS = {numba.boolean: "?7x", numba.float64: "d"}


class Gpu:
    """One card, and the kernels that are loaded on it."""

    def __init__(self, index: int) -> None:
        compiler = _find_compiler()
        _checked(driver.cuInit(0))
        cuda, driver_cuda = nvjitlink.version()[0], _checked(driver.cuDriverGetVersion()) // 1000
        if driver_cuda < cuda:
            raise ScopaError(
                f"the kernels need CUDA {cuda}, and this NVIDIA driver is for CUDA {driver_cuda}: "
                "update the driver"
            )
        self._capability = torch.cuda.get_device_capability(index)
        architecture = "sm_{}{}".format(*self._capability)
        self._options = [f"-arch={architecture}", f"-maxrregcount={_MAX_REGISTERS}"]
        try:
            nvjitlink.destroy(nvjitlink.create(len(self._options), self._options))
        except nvjitlink.nvJitLinkError:
            raise ScopaError(
                f"CUDA {cuda} cannot compile the kernels for this GPU, which is {architecture}"
            ) from None
        self._index, self._toolchain = index, (self._options, compiler)
        card = _checked(driver.cuDeviceGet(index))
        self._context = _checked(driver.cuDevicePrimaryCtxRetain(card))  # the one that torch uses
        self._kernels: dict[tuple[Any, ...], _Kernel] = {}

    def launch(self, row_function: Any, files: KernelCache, arguments: Sequence[Any]) -> None:
        """Queue the kernel on torch's own stream, so that it keeps its place among torch's work."""
        kinds, parameters = self._flatten(arguments)
        if not parameters[0]:
            return
        key = row_function, *kinds
        if key not in self._kernels:
            self._kernels[key] = self._in_context(self._load, row_function, files, arguments)
        stream = torch.cuda.current_stream(self._index).cuda_stream
        self._in_context(self._kernels[key].launch, stream, parameters)

    def _in_context(self, task: Callable[..., Result], *arguments: Any) -> Result:
        """This thread may be working on another card, or on none yet."""
        usual = _checked(driver.cuCtxGetCurrent())
        if int(usual) == int(self._context):
            return task(*arguments)
        _checked(driver.cuCtxSetCurrent(self._context))
        try:
            return task(*arguments)
        finally:
            _checked(driver.cuCtxSetCurrent(usual))

    def _flatten(self, arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """What decides the arguments' types, and the parameters of a thread as numba has them."""
        kinds: list[Any] = []
        parameters = [arguments[0].shape[0]]
        for value in arguments:
            if not isinstance(value, torch.Tensor):
                kinds.append(type(value))
                parameters.append(value)
                continue
            if not value.is_contiguous() or value.get_device() != self._index:
                raise ValueError("kernels take contiguous tensors on one device only")
            kind, before, after = _array_fields(value.dtype, value.shape)
            kinds.append(kind)
            parameters += before
            parameters.append(value.data_ptr())
            parameters += after
        return kinds, parameters

    def _load(self, row_function: Any, files: KernelCache, arguments: Sequence[Any]) -> "_Kernel":
        types = [_type_of(each) for each in arguments]
        key = [str(each) for each in types], self._toolchain
        if (built := files.read(key)) is None:
            ptx = compile_ptx(row_function, types, self._capability)
            (name,) = re.findall(r"\.entry (\S+)\(", ptx)
            built = name.encode(), _assemble(ptx.encode(), self._options)
            files.write(key, built)
        module = _checked(driver.cuModuleLoadData(built[1]))
        return _Kernel(_checked(driver.cuModuleGetFunction(module, built[0])), types)


gpu = cache(Gpu)


class _Kernel:
    def __init__(self, function: Any, types: list[Any]) -> None:
        formats = (
            f"{5 + 2 * each.ndim}q" if hasattr(each, "ndim") else _FORMATS.get(each, "q")
            for each in types
        )
        self._function, self._layout = function, struct.Struct("=q" + "".join(formats))
        self._values = (ctypes.c_int64 * (self._layout.size // 8))()
        first = ctypes.addressof(self._values)
        places = range(first, first + self._layout.size, 8)
        self._pointers = (ctypes.c_void_p * len(places))(*places)
        self._launching = threading.Lock()  # the driver drops the GIL while it reads `_values`

    def launch(self, stream: int, parameters: list[Any]) -> None:
        shape = -(-parameters[0] // _THREADS_PER_BLOCK), 1, 1, _THREADS_PER_BLOCK, 1, 1
        pointers = ctypes.addressof(self._pointers)
        with self._launching:
            self._layout.pack_into(self._values, 0, *parameters)
            _checked(driver.cuLaunchKernel(self._function, *shape, 0, stream, pointers, 0))


def compile_ptx(row_function: Any, types: list[Any], capability: tuple[int, int]) -> str:
    from numba import cuda

    def thread(count: int, arguments: Any) -> None:
        index = cuda.grid(1)
        if index < count:
            row_function(index, *arguments)

    signature = numba.int64, numba.types.Tuple(types)
    ptx: str = cuda.compile_ptx(thread, signature, debug=False, opt=True, cc=capability)[0]
    # numba puts tables in constant memory, which is too small and serves one address at a time.
    return ptx.replace("ld.const", "ld.global.nc").replace(".const", ".global")


def _assemble(ptx: bytes, options: list[str]) -> bytes:
    linker = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), "kernel")
        nvjitlink.complete(linker)
        code = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, code)
    finally:
        nvjitlink.destroy(linker)
    return bytes(code)


def _find_compiler() -> list[Any]:
    """What tells one toolchain from another. Its libraries may be pip's or the system's."""
    try:
        names = "nvvm", "nvJitLink", "nvrtc"
        paths = [pathfinder.load_nvidia_dynamic_lib(name).abs_path for name in names]
    except pathfinder.DynamicLibNotFoundError as error:
        raise MissingLibraryError(
            f"a part of NVIDIA's compiler is missing ({str(error).splitlines()[0]}): "
            'run pip install ".[cuda]" in the scopa-env folder'
        ) from None
    sizes = [Path(path).stat().st_size for path in paths if path]
    return [version("numba-cuda"), nvjitlink.version(), sizes]


@lru_cache(maxsize=256)
def _array_fields(dtype: torch.dtype, shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """A tensor's kind, and the fields of numba's array before and after its address."""
    shape, size = (shape[:1], STATE.itemsize) if dtype == torch.uint8 else (shape, dtype.itemsize)
    strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    no_owner = 0, 0
    return (dtype, len(shape)), (*no_owner, math.prod(shape), size), (*shape, *strides)


def _type_of(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return numba.typeof(value)
    if value.dtype == torch.uint8:
        return numba.from_dtype(STATE)[::1]
    element = torch.empty(0, dtype=value.dtype, device="cpu").numpy().dtype
    return numba.types.Array(numba.from_dtype(element), value.ndim, "C")


def _checked(answer: tuple[Any, ...]) -> Any:
    """The driver answers with a status, and then any result."""
    if answer[0]:
        raise RuntimeError(f"the CUDA driver answered {answer[0].name}")
    return answer[-1]
