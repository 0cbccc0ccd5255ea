"""Running independent, I/O-bound work side by side."""

import threading
from collections.abc import Callable, Iterable, Sized
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_interruption: ContextVar[threading.Event] = ContextVar("interruption")


def in_parallel(work: Callable[[T], R], items: Iterable[T], workers: int) -> list[R]:
    """The results in the order of the items. Each thread keeps the caller's log context.

    Work on the first items begins while the later ones are still being produced.
    """
    if isinstance(items, Sized) and len(items) <= 1:
        stop_if_interrupted()
        return [work(item) for item in items]
    interruption = _interruption.get(None) or threading.Event()

    def run(item: T) -> R:
        _interruption.set(interruption)
        stop_if_interrupted()
        return work(item)

    pool, futures = ThreadPoolExecutor(workers), []
    try:
        try:
            for item in items:
                futures.append(pool.submit(copy_context().run, run, item))  # noqa: PERF401
            return [future.result() for future in futures]
        except Exception:
            # Ctrl-C may also come now, while the work that is left after a failure runs on.
            wait([future for future in futures if not future.cancel()])
            raise
    except KeyboardInterrupt:
        interruption.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def interrupted() -> bool:
    """Ctrl-C reaches only the main thread, so long work in the others has to ask."""
    interruption = _interruption.get(None)
    return interruption is not None and interruption.is_set()


def stop_if_interrupted() -> None:
    if interrupted():
        raise KeyboardInterrupt


class Once(Generic[T, R]):
    """Remembers answers, and makes threads that ask the same question share one."""

    def __init__(self, answer: Callable[[T], R]) -> None:
        self._answer = answer
        self._answers: dict[T, R] = {}
        self._locks: dict[T, threading.Lock] = {}

    def __call__(self, question: T) -> R:
        with self._locks.setdefault(question, threading.Lock()):
            if question not in self._answers:
                self._answers[question] = self._answer(question)
            return self._answers[question]
