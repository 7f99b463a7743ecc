"""How kernels are compiled, and the arrays that they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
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


def kernel(function: Function) -> Function:
    """Compile once per install. No fastmath, so that results repeat; no GIL, so that
    heartbeats go on."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def tight_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so can skip reference counting.

    Counting the references to every array of a named tuple costs more than a small kernel's work.
    """
    options: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
    return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
