"""How kernels are compiled, and the arrays that they take."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

U8 = NDArray[np.uint8]
U16 = NDArray[np.uint16]
U32 = NDArray[np.uint32]
U64 = NDArray[np.uint64]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = sorted(
    crc32(source.read_bytes())
    for source in files("storywire.models").iterdir()
    if source.name.endswith(".py")
)


def kernel(function: Function) -> Function:
    """Compile once per install. No fastmath, so that results repeat; no GIL, so that
    heartbeats go on."""
    return _compiled(function)


def tight_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so can skip reference counting.

    Counting the references to every array of a named tuple costs more than a small kernel's work.
    """
    return _compiled(function, _nrt=False)


def instruction(function: Callable[..., Any]) -> Callable[..., Any]:
    """Code that a kernel inlines, written in LLVM's terms."""
    return cast(Callable[..., Any], intrinsic(function))


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher: Any = numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    # numba looks only at a kernel's own file, and would keep old copies of the kernels it calls.
    # The version is checked first, before anything that names an older release's types is loaded.
    index = dispatcher._cache._cache_file
    index._version = (index._version, index._source_stamp, _SOURCES)
    return cast(Function, dispatcher)
