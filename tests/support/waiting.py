import time


def eventually(condition, timeout=60):
    """Wait until `condition()` gives something true, and return it. The longer that takes, the less often it asks."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)
        pause = min(pause * 1.25, 0.2)
    return value
