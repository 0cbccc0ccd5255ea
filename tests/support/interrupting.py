"""Ctrl-C, as a real signal, pressed from inside a job's thread."""

import signal
import threading
from contextlib import contextmanager

from chalicelib.parallel import interrupted


def press_ctrl_c():
    """Returns once the jobs can know of it."""
    for waited in range(6000):
        # Python misses a signal that comes just as the main thread blocks, so it may take two.
        if waited % 500 == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        if interrupted():
            return
        threading.Event().wait(0.01)
    raise AssertionError("the threads were never told")


@contextmanager
def heeding_ctrl_c():
    """A shell starts its background jobs with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
