"""How kernels are compiled: every Numba flag, and where compiled code is kept.

Kernels never allocate. Python makes their arrays, so Numba's reference counting is off, which
makes passing a tuple of arrays free of atomic operations and halves the time to compile.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from dtcore.model import loss, walk

F = TypeVar("F", bound=Callable[..., Any])


class _LinkedOnly(JITCodeLibrary):
    """The code of a function that only kernels call, which each of them links in and optimises.

    Numba would also optimise and assemble it alone, and again in every caller on the way up.
    That is a quarter of the time to compile.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy, whose functions stay whole
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # gets no machine code
        super()._finalize_specific()


class _InnerCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER: dict[str, Any] = _FLAGS | {"no_cpython_wrapper": True, "pipeline_class": _InnerCompiler}
_PACKAGE = Path(__file__).parent
_SHARED_SOURCES = ("jit.py", "model/loss.py", "model/nodes.py", "model/walk.py")


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        return cast(F, numba.njit(nogil=True, cache=folder is not None, **_FLAGS)(function))
    finally:
        config.CACHE_DIR = usual


def scalar_kernel(function: F) -> F:
    """A kernel whose loops, with its callees', are mostly too short to gain by vectorising."""
    dispatcher: Any = kernel(function)
    config: Any = numba.config

    def compile_scalar(signature: Any) -> Any:
        with global_compiler_lock:
            usual, config.LOOP_VECTORIZE = config.LOOP_VECTORIZE, False
            try:
                return type(dispatcher).compile(dispatcher, signature)
            finally:
                config.LOOP_VECTORIZE = usual

    dispatcher.compile = compile_scalar
    return cast(F, dispatcher)


def step(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(**_INNER)(function))


def inline(function: F) -> F:
    """Compile a function into its callers, for one that runs too often to pay for a call."""
    return cast(F, numba.njit(forceinline=True, **_INNER)(function))


# Kernels may call the walk's and the losses' functions as they are.
for _function in (walk.split_branch, walk.choose_branch, loss.row_loss, loss.unit_deviance):
    register_jitable(forceinline=True, **_INNER)(_function)


@cache
def _cache_folder(package: Path) -> str | None:
    """A writable folder for the kernels of one package, or None if there is none.

    Numba notices a change only in a kernel's own file, not in the functions that it calls, so the
    folder is named after all the sources that the package's kernels can reach.
    """
    sources = [*sorted(package.glob("*.py")), *(_PACKAGE / name for name in _SHARED_SOURCES)]
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for source in sources:
        digest.update(source.read_bytes())
    try:
        home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
        folder = Path(home or Path.home() / ".cache", "dtserve", digest.hexdigest()[:16])
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # RuntimeError: this user has no home
        return None
    return str(folder)
