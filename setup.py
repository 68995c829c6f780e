"""Copies the manual into the wheel, for Help. Everything else is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithManual(build_py):
    def run(self):
        super().run()
        if not self.editable_mode:
            self.copy_tree("docs", str(Path(self.build_lib, "metabodesk", "resources", "manual")))


setup(cmdclass={"build_py": BuildWithManual})
