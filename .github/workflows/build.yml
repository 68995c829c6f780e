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
        # The oldest Ubuntu on offer, since a frozen build runs only on a C library as new as its own.
        os: [windows-latest, macos-latest, ubuntu-22.04]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      QT_QPA_PLATFORM: offscreen
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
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
      - name: Install Inno Setup
        if: runner.os == 'Windows'
        run: choco install innosetup --no-progress --yes
      - name: Freeze, and run the self-test of the frozen build
        run: |
          python -m pip install --constraint constraints.txt ".[package]"
          python packaging/freeze.py
      - uses: actions/upload-artifact@v4
        with:
          name: metabodesk-${{ runner.os }}
          path: dist/metabodesk-*
          if-no-files-found: error
