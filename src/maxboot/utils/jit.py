"""Compilation of numerical kernels with Numba."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile ``function`` on first call, without the interpreter lock and with a disk cache.

    Sums may be reassociated, so that they vectorize. NaN and infinity keep their semantics.
    """
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"}
    )(function)
    with suppress(RuntimeError):  # No writable cache directory: compile in each process.
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, tolerant of failed writes and invalidated by changes to called kernels."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        # A callee is compiled into its caller, but Numba checks only the caller's source file.
        digest = hashlib.sha256()
        for path in sorted(
            {callee.__code__.co_filename for callee in _find_callees(self._py_func)}
        ):
            digest.update(Path(path).read_bytes())
        return (*super()._index_key(signature, codegen), digest.hexdigest())


def _find_callees(function: Any) -> set[Any]:
    """Return the Python functions of the kernels that ``function`` calls, transitively."""
    callees: set[Any] = set()
    pending = [function]
    while pending:
        caller = pending.pop()
        names = caller.__code__.co_names
        values = [caller.__globals__.get(name) for name in names]
        modules = [value for value in values if isinstance(value, ModuleType)]
        values += [vars(module).get(name) for module in modules for name in names]
        discovered = {value.py_func for value in values if is_jitted(value)} - callees
        callees |= discovered
        pending += discovered
    return callees
