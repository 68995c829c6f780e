"""Installs, uses, upgrades and uninstalls MetaboDesk: `python try_installer.py SETUP.exe`.

It does so for the present user, and therefore only where MetaboDesk is not installed.
"""

import ctypes
import os
import subprocess
import sys
import time
import winreg
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import wintypes
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

HOME = Path(os.environ["LOCALAPPDATA"], "Programs", "MetaboDesk")
COMMAND_LINE, UNINSTALLER = HOME / "metabodesk-cli.exe", HOME / "uninstall.exe"
SETTINGS = Path(os.environ["APPDATA"], "MetaboDesk")
SHORTCUT = Path(os.environ["APPDATA"], r"Microsoft\Windows\Start Menu\Programs\MetaboDesk.lnk")
KEYS = (
    r"Software\Microsoft\Windows\CurrentVersion\Uninstall\MetaboDesk",
    r"Software\Classes\.mdesk",
    r"Software\Classes\MetaboDesk.Project",
)
STILL_RUNNING, WM_CLOSE = 5, 0x10
user32 = ctypes.windll.user32
user32.FindWindowW.restype = wintypes.HWND


def expect(holds: object, claim: str) -> None:
    print("ok     " if holds else "FAILED ", claim, flush=True)
    if not holds:
        sys.exit(1)


def soon(condition: Callable[[], object]) -> object:
    deadline = time.monotonic() + 180
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return found


def registered(root: int = winreg.HKEY_CURRENT_USER) -> list[str]:
    found = []
    for key in KEYS:
        try:
            winreg.OpenKey(root, key).Close()
        except FileNotFoundError:
            continue
        found.append(key)
    return found


def installed() -> dict[Path, int]:
    return {path: path.stat().st_size for path in HOME.rglob("*") if path.is_file()}


def running() -> list[psutil.Process]:
    return [each for each in psutil.process_iter(["name"]) if each.info["name"] == "MetaboDesk.exe"]


def double_click(path: Path) -> None:
    if not hasattr(ctypes.windll.ntdll, "wine_get_version"):
        os.startfile(path)
        return
    # Wine's shell ignores a user's own file types, so look the command up as Windows would.
    with winreg.OpenKey(winreg.HKEY_CURRENT_USER, r"Software\Classes") as classes:
        file_type = winreg.QueryValue(classes, path.suffix)
        command = winreg.QueryValue(classes, rf"{file_type}\shell\open\command")
    subprocess.Popen(command.replace("%1", str(path)))


@contextmanager
def opened(project: Path) -> Iterator[None]:
    def window() -> int | None:
        return user32.FindWindowW(None, f"{project.stem} – MetaboDesk")

    double_click(project)
    expect(soon(window), "a project opens by its file type")
    try:
        yield
    finally:
        user32.PostMessageW(wintypes.HWND(window()), WM_CLOSE, 0, 0)
    expect(soon(lambda: not running()), "the program ends with its window")


def new_project(folder: Path) -> Path:
    study = [COMMAND_LINE, "simulate", "--features=100", "--out", folder]
    subprocess.run(study, check=True, stdout=subprocess.DEVNULL)
    run = [COMMAND_LINE, "run", folder / "intensities.csv", folder / "samples.csv", "--no-report"]
    subprocess.run([*run, "--out", folder / "results"], check=True, stdout=subprocess.DEVNULL)
    (project,) = (folder / "results").glob("*.mdesk")
    return project.rename(folder / "Müller's study.mdesk")


def cycle(setup: Path, folder: Path) -> None:
    with setup.open("rb") as file:
        expect(b'level="asInvoker"' in file.read(1_000_000), "no administrator is asked for")
    expect(subprocess.call([setup, "/S"]) == 0, "it installs")
    expect(len(registered()) == len(KEYS) and SHORTCUT.exists(), "Windows and its menu list it")
    expect(not registered(winreg.HKEY_LOCAL_MACHINE), "nothing is registered for other users")
    fresh = installed()
    print(f"        {len(fresh)} files, {sum(fresh.values()) / 1e6:.0f} MB in {HOME}")

    project = new_project(folder)
    with opened(project):
        expect(subprocess.call([setup, "/S"]) == STILL_RUNNING, "an upgrade waits for it to end")
        # Without _?= the uninstaller starts a copy of itself, and gives no exit status.
        status = subprocess.call(f'"{UNINSTALLER}" /S _?={HOME}')
        expect(status == STILL_RUNNING, "so does the uninstaller")
        expect(running() and installed() == fresh, "and neither has touched it")

    (HOME / "_internal" / "of_an_older_version.pyd").write_bytes(b"stale")
    (HOME / "_internal" / "base_library.zip").write_bytes(b"outdated")
    SETTINGS.mkdir(exist_ok=True)
    content, own = project.read_bytes(), [HOME / "saved here.mdesk", SETTINGS / "installer.test"]
    for path in own:
        path.write_bytes(content)
    expect(subprocess.call([setup, "/S"]) == 0, "it upgrades")
    expect(installed() == fresh | {own[0]: len(content)}, "no file of the older version is left")
    expect(subprocess.call([COMMAND_LINE, "--self-test"]) == 0, "the self-test passes")

    subprocess.run([UNINSTALLER, "/S"], check=True)
    expect(soon(lambda: not registered()) and not SHORTCUT.exists(), "it uninstalls")
    expect(list(HOME.iterdir()) == own[:1], "no file of the program is left")
    expect(all(path.read_bytes() == content for path in (project, *own)), "the user's files stay")
    for path in own:
        path.unlink()
    HOME.rmdir()


if __name__ == "__main__":
    if registered() or HOME.exists() or running():
        sys.exit(f"This test would remove your MetaboDesk. First uninstall it, and delete {HOME}.")
    # As on a PC without Python, and with a real window.
    os.environ["PATH"] = str(Path(os.environ["SYSTEMROOT"], "System32"))
    os.environ.pop("QT_QPA_PLATFORM", None)
    with TemporaryDirectory(suffix=" Lab-PC ü") as scratch:
        cycle(Path(sys.argv[1]).resolve(), Path(scratch))
