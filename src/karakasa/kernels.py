"""Numba kernels: one way to compile them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from karakasa import progress

Function = TypeVar("Function", bound=Callable[..., Any])


class _LightCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first setting up the compiler, which imports much of SciPy.

    Only kernels that allocate would need that set-up. Compiling does it for itself.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def bare_kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while running.

    A kernel allocates no arrays. Without reference counts it compiles and runs faster.
    """
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options
    )
    compiled._cache = _LightCache(function)
    return cast(Function, compiled)


def step(function: Function, **options: Any) -> Function:
    """A bare kernel that only other kernels call. Its integer arguments are all 64-bit."""
    compiled: Any = bare_kernel(function, no_cpython_wrapper=True, **options)
    template_for = compiled.get_call_template

    # Numba would otherwise compile it again for each width of integer, and for each constant.
    def widened(arguments: tuple[Any, ...], keywords: Any) -> Any:
        kinds = (numba.int64 if isinstance(a, numba.types.Integer) else a for a in arguments)
        return template_for(tuple(map(numba.types.unliteral, kinds)), keywords)

    compiled.get_call_template = widened
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A step too small, or with too many arrays, to be worth a call."""
    return step(function, forceinline=True)


def summing_step(function: Function) -> Function:
    """A step that may add its terms in any order, and so in SIMD lanes."""
    return step(function, fastmath={"reassoc", "contract"})


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, _event: object) -> None:
        if not self.announced:
            self.announced = True
            progress.announce("Compiling for this machine. This happens once, and is kept.")

    def on_end(self, _event: object) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
