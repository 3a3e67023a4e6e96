import signal
import time

import pytest

from hfmt.cli.interrupts import insistent_interrupts


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_that_a_finaliser_swallows_comes_again(monkeypatch, request):
    class Swallows:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("hfmt.cli.interrupts._SECONDS_BEFORE_REPEATING", 0.2)
    # A job in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt), insistent_interrupts():
        Swallows()
        for _ in range(3000):
            time.sleep(0.01)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
