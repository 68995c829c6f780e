import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if "WINDIR" in os.environ:  # off the screen, Qt finds no fonts there by itself
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
# The suite runs in several processes, whose BLAS threads would only fight.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def log_folder(tmp_path_factory):
    """Where unexpected errors are logged, in place of the user's own folder."""
    home = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as patch:
        # For programs that a test starts, on Linux and on Windows.
        patch.setenv("XDG_STATE_HOME", str(home))
        patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))
        patch.setenv("METABODESK_RAW_INDEX", str(tmp_path_factory.mktemp("raw index")))
        patch.setenv("METABODESK_PRESETS", str(tmp_path_factory.mktemp("presets")))
        patch.setattr("metabodesk.gui.state.errors.user_log_path", lambda *_, **__: home)
        yield home


@pytest.fixture(autouse=True)
def take_logged_errors(log_folder):
    """Any logged error fails the test. One that provokes an error calls this, which empties the
    log and gives its text. Exceptions in Qt slots and in sys.excepthook fail it through pytest-qt.
    """

    def take():
        text = ""
        for path in list(log_folder.rglob("errors.log")):
            text += path.read_text("utf-8")
            path.unlink()
        return text

    yield take
    if text := take():
        pytest.fail(f"An unexpected error was logged:\n{text}", pytrace=False)
