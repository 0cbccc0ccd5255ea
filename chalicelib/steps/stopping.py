"""After Ctrl-C, no request that deletes or switches off leaves this process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..aws.sending import before_each_send
from ..parallel import interrupted


class Stopped(KeyboardInterrupt):
    def __init__(self, *, in_doubt: bool) -> None:
        super().__init__()
        # Only a repeat was held back, so the first try may have arrived.
        self.in_doubt = in_doubt


@contextmanager
def unless_interrupted(on_send: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Raises Stopped in place of any request inside the block that Ctrl-C has overtaken."""
    tried = False

    def check() -> None:
        nonlocal tried
        if interrupted():
            raise Stopped(in_doubt=tried)
        tried = True
        on_send()

    if interrupted():
        raise Stopped(in_doubt=False)
    with before_each_send(check):
        yield
