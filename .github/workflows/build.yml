name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, python: "3.12" }
          - { os: macos-latest, python: "3.12" }
          # The oldest Ubuntu that stays on offer: a frozen build needs a C library as new as its own.
          - { os: ubuntu-24.04, python: "3.11" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      QT_QPA_PLATFORM: offscreen
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Lint
        if: runner.os == 'Linux'
        run: python packaging/bootstrap.py lint
      - name: Test
        run: python packaging/bootstrap.py test
      - name: Test on another BLAS kernel
        run: python packaging/bootstrap.py kernel
      - name: Check the sdist and the wheel, and the oldest dependencies
        if: runner.os == 'Linux'
        run: |
          python packaging/bootstrap.py wheel
          python packaging/bootstrap.py lowest
      - name: Install what the build needs
        run: python -m pip install --constraint constraints.txt ".[package]"
      - name: Freeze, and run the self-test of the frozen build
        if: runner.os != 'Windows'
        run: python packaging/freeze.py
      - name: Freeze, build the installer, and install, upgrade and uninstall with it
        if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress --yes
          python packaging/windows/release.py
      - uses: actions/upload-artifact@v7
        with:
          name: metabodesk-${{ runner.os }}
          path: dist/metabodesk-*
          if-no-files-found: error
