name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-22.04
    container: debian:12
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
