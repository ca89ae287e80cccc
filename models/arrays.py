"""Array types, the decorators for compiled kernels, and growing an array."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NOTHING = np.empty(0)
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on arrays. It runs without the GIL, so fits use other cores."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered to use vector instructions. NaN still counts.

    The order depends on the length of a loop, so such a kernel must not sum across the rows
    of a request: results would then depend on how rows were cut into requests.
    """
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    import numba  # not at the top: the client needs only the types here, and starts sooner without it

    # Unless callees are inlined, a start that compiles links other copies of them than one that loads
    # the cache does, and the two round differently.
    compiled = numba.njit(nogil=True, forceinline=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # with no folder to write to, each start compiles anew
        compiled.enable_caching()
    return cast(Function, compiled)


def grown(array: Array, size: int, axis: int = 0, fill: Any = 0) -> Array:
    """The array padded to at least `size` along an axis; itself if it is long enough."""
    if array.shape[axis] >= size:
        return array
    shape = list(array.shape)
    shape[axis] = size
    larger = np.zeros(shape, array.dtype) if fill == 0 else np.full(shape, fill, array.dtype)
    larger[tuple(slice(length) for length in array.shape)] = array
    return larger
