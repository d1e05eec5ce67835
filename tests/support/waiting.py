import time

PATIENCE = 90  # generous: no test asserts a time, and the machine may be starved


def until(condition, what="the condition", patience=PATIENCE, every=0.03):
    """Returns the condition's first true value. `what` may be a function, to describe the failure."""
    began = time.monotonic()
    deadline = began + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(max(every, min(0.1, (time.monotonic() - began) / 10)))  # asking often takes the cores from Mayday
    return value
