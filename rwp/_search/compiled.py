"""How hot loops are compiled.

Callers pass writable C-ordered arrays, since any other kind compiles again.

Whatever Numba does not promise to keep is used here alone, and only if it is there.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.extending import intrinsic, is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def _internal(name: str, default: Any = None) -> Any:
    """Return a part of ``numba.core``, or ``default`` if this Numba lacks it."""
    try:
        return resolve_name(f"numba.core.{name}")
    except (ImportError, AttributeError):
        return default


_FunctionCache: Any = _internal("caching:FunctionCache", object)
_COMPILER_LOCK = _internal("compiler_lock:global_compiler_lock", nullcontext())


def _jit(
    function: Callable[..., Any], *, cache: bool = False, inline: str = "never", **private: bool
) -> Any:
    """Compile with our options, and those private ones that this Numba knows."""
    # Without reference counting, arrays cost nothing in an inner loop, but none can be allocated.
    private |= {"_nrt": False, "no_cfunc_wrapper": True}
    known = _internal("cpu:CPUTargetOptions")
    options: dict[str, Any] = {name: on for name, on in private.items() if hasattr(known, name)}
    # Sums may be reordered, which lets them vectorise. Infinities keep their meaning.
    fastmath = {"reassoc", "contract", "nsz"}
    options |= {"cache": cache, "inline": inline}
    jit = numba.njit(fastmath=fastmath, error_model="numpy", nogil=True, **options)
    return jit(function)


def _helper_files(function: Any, found: set[str]) -> set[str]:
    """Add to ``found`` the files that this function's module takes compiled code from."""
    for value in list(function.__globals__.values()):
        if is_jitted(value) and value.py_func.__globals__ is not function.__globals__:
            file = value.py_func.__code__.co_filename
            if file not in found:
                found.add(file)
                _helper_files(value.py_func, found)
    return found


class _Cache(_FunctionCache):
    """A cache whose faults cost a compilation, and never the result."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Numba notices changes in the kernel's own file, but not in those of imported helpers.
        files = sorted(_helper_files(self._py_func, set()))
        digests = (sha256(Path(file).read_bytes()).hexdigest() for file in files)
        return *super()._index_key(sig, codegen), *digests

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
    with _COMPILER_LOCK:
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause Python's search for cycles, which takes a tenth of a compilation."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_jit_enabled()
def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code between runs."""
    compiled = _jit(function)
    with suppress(RuntimeError):  # Raised when no cache folder is writable.
        if _FunctionCache is not object and hasattr(compiled, "_cache"):
            compiled._cache = _Cache(function)
        else:
            compiled = _jit(function, cache=True)
    compiled.compile = _jit_enabled()(_without_collection()(compiled.compile))
    return compiled


@_jit_enabled()
def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _jit(function, no_cpython_wrapper=True, forceinline=True)


@_jit_enabled()
def routine(function: Function) -> Function:
    """Compile a `helper` that is too long to repeat wherever it is called."""
    return _jit(function, no_cpython_wrapper=True)


@_jit_enabled()
def inlined(function: Function) -> Function:
    """Paste a long function into its one caller. As a `helper` it would be compiled twice."""
    return _jit(function, inline="always")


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
    """Call ``callback`` once if the block has to compile a kernel, and Numba can tell."""
    listener: Any = _internal("event:Listener", object)
    install = _internal("event:install_listener", lambda *_: nullcontext())

    class FirstCompile(listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                self.announced = True
                callback()

        def on_end(self, _: Any) -> None:
            pass

    with install("numba:compile", FirstCompile()):
        yield
