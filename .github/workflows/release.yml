# A tag such as v0.1.0 makes a draft release. Started by hand, this builds and checks the files, and releases nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        os: &systems [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - &node
        uses: actions/setup-node@v5
        with:
          node-version: "22"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: python -m pip install -r release/requirements.txt
      - run: python release/build.py
      - uses: actions/upload-artifact@v4
        with:
          name: build-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - *checkout
      - *node
      - uses: actions/download-artifact@v5
        with:
          pattern: build-*
          merge-multiple: true
          path: dist
      - run: release/pack.sh
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist

  check:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        os: *systems
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - *checkout
      - *python
      - *node
      - &download
        uses: actions/download-artifact@v5
        with:
          name: release
          path: dist
      - run: python release/check.py

  draft:
    if: github.event_name == 'push'
    needs: [test, check]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - *download
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
