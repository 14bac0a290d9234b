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
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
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


class _Cache(FunctionCache):
    """A cache whose faults cost a compilation, and never the result."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a file that a crash or a full disk cut short can raise any.
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Set aside NUMBA_DISABLE_JIT, for our kernels alone.

    They rely on compiled arithmetic, in which dividing by 0 gives ∞, and as Python take hours.
    """
    config: Any = numba.config
    with global_compiler_lock:
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled


@_jit_enabled()
def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code between runs."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled.compile = _jit_enabled()(compiled.compile)
    with suppress(RuntimeError):  # Raised when no cache folder is writable.
        compiled._cache = _Cache(function)
    return compiled


@_jit_enabled()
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
