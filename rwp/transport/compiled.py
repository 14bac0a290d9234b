"""How hot loops are compiled.

Numba's cache notices changes only in a kernel's own file, so a kernel calls helpers from that
file alone. Callers pass writable C-ordered arrays, since any other kind compiles again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise. Infinities keep their meaning.
# Without reference counting, arrays cost nothing in an inner loop, but none can be allocated.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code between runs."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Raised when no cache folder is writable.
        compiled.enable_caching()
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)


def _llvm_function(name: str) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        double = arguments[0].type
        kind = ir.FunctionType(double, [double, double])
        return builder.call(builder.module.declare_intrinsic(name, [double], kind), arguments)

    def resolve(_: Any, a: Any, b: Any) -> Any:
        return numba.float64(numba.float64, numba.float64), generate

    return intrinsic(resolve)


# For running extremes in kernels: these vectorise, where min and max do not. They skip NaN.
# Cached kernels do not notice a change here.
fmin, fmax = _llvm_function("llvm.minnum"), _llvm_function("llvm.maxnum")


@contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call ``callback`` once if the block has to compile a kernel."""

    class FirstCompile(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                callback()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", FirstCompile()):
        yield
