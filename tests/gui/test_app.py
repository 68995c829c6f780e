import os
import subprocess
import sys

CLOSE_IN_MID_RUN = """
import sys
from PySide6.QtCore import QSettings, QTimer
from metabodesk.cli import main
from metabodesk.gui import app

def start_and_close(*arguments, start=app.start, **options):
    window = start(*arguments, **options)
    window.document.opened.connect(lambda: QTimer.singleShot(50, window.close))
    window.document.opened.connect(lambda: print(window.document.title))
    return window

# On Windows, no environment variable moves the settings.
QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, sys.argv[1])
app.start = start_and_close
raise SystemExit(main(["--example"]))
"""


def test_the_program_opens_the_example_and_ends_cleanly_in_mid_run(tmp_path):
    homes = dict.fromkeys(["XDG_CONFIG_HOME", "HOME"], str(tmp_path))
    command = [sys.executable, "-c", CLOSE_IN_MID_RUN, tmp_path]
    done = subprocess.run(
        command, env=os.environ | homes, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout.strip()) == (0, "Example"), done.stderr
    assert "Traceback" not in done.stderr
    assert (tmp_path / "MetaboDesk" / "MetaboDesk.ini").exists()
