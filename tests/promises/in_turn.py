"""The jobs without threads or logs, so that a history is quick and runs the same way twice."""

import logging
import sys
from contextlib import contextmanager

import pytest
import structlog

from chalicelib import parallel


def _one_by_one(work, items, *_, **__):
    return [work(item) for item in list(items)]


@contextmanager
def in_turn():
    logging_as = structlog.get_config()
    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            is_ours = name.startswith("chalicelib.") and module is not parallel
            for threaded in (parallel.in_parallel, parallel.on_threads):
                if is_ours and vars(module).get(threaded.__name__) is threaded:
                    patch.setattr(module, threaded.__name__, _one_by_one)
        structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
        try:
            yield
        finally:
            structlog.configure(**logging_as)


@pytest.fixture(autouse=True)
def _every_test_in_turn():
    """In force for a module that imports it, or a whole run under `-p tests.promises.in_turn`."""
    with in_turn():
        yield
