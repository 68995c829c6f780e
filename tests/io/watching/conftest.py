from types import SimpleNamespace

import pytest

import metabodesk as md


@pytest.fixture
def wait(monkeypatch):
    """Lets a watch look on for some seconds, on a clock that needs none. Gives all its News."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    for module in ("settling", "watch"):
        monkeypatch.setattr(f"metabodesk.io.watching.{module}.time", clock)

    def wait(watch, seconds=2, recipe=None):
        found = []
        for _ in range(int(2 * seconds)):
            found.append(watch.look(found[-1].recipe if found else recipe or md.Recipe()))
            clock.now += 0.5
        return found

    return wait
