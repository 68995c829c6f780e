import pytest
from PySide6.QtWidgets import QFileDialog, QMessageBox


@pytest.fixture
def typing(monkeypatch):
    """Sets what the user types into the next file dialogs."""

    def choose(path):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        return path

    return choose


@pytest.fixture(autouse=True)
def answers(monkeypatch):
    """The buttons that the user will press. A question without one fails the test."""
    queue = []
    monkeypatch.setattr(QMessageBox, "exec", lambda box: queue.pop(0))
    yield queue
    assert not queue, "a question was not asked"
