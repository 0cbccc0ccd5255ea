"""The threads that list regions, shared by all accounts."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any, NamedTuple, TypeVar

R = TypeVar("R")


class _Waiting(NamedTuple):
    number: int
    work: Callable[[], Any]
    future: Future[Any]


class Listers:
    """Regions in which any account has stacks go first, and otherwise whoever asked first.

    A full region takes several slow pages in turn, and a scan that began one late would end with
    nothing else to do. An empty region takes one quick call, and most are empty in every account.
    """

    def __init__(self, threads: int) -> None:
        self.regions_in_use: set[str] = set()
        self._pool = ThreadPoolExecutor(threads)
        self._waiting: dict[str, deque[_Waiting]] = defaultdict(deque)
        self._numbers = count()
        self._lock = threading.Lock()

    def submit(self, region: str, work: Callable[[], R]) -> Future[R]:
        future: Future[R] = Future()
        with self._lock:
            self._waiting[region].append(_Waiting(next(self._numbers), work, future))
        self._pool.submit(self._run_next)
        return future

    def _run_next(self) -> None:
        with self._lock:
            *_, region = min(
                (region not in self.regions_in_use, queue[0].number, region)
                for region, queue in self._waiting.items()
                if queue
            )
            _, work, future = self._waiting[region].popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:  # noqa: BLE001 (whoever waits for the future raises it)
                future.set_exception(error)
