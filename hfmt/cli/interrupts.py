"""Making Ctrl-C stop the program."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SECONDS_BEFORE_REPEATING = 1.0


@contextmanager
def insistent_interrupts() -> Iterator[None]:
    """Python drops an interrupt that lands in a `__del__`, so it is raised again until the block has ended."""
    is_ours = threading.current_thread() is threading.main_thread()
    if not is_ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    repeats: list[threading.Timer] = []

    def interrupt(*_: Any) -> None:
        repeats.append(threading.Timer(_SECONDS_BEFORE_REPEATING, _thread.interrupt_main))
        repeats[-1].start()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for repeat in repeats:
            repeat.cancel()
