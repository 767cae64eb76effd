---
name: Test

"on":
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: make test on ansible-core ${{ matrix.core }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        core: ["2.16", "2.17", "2.18", "2.19", "2.20", "2.21", "2.22"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Allow user namespaces, in which the tests have no network
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test CORE=${{ matrix.core }}

  lab:
    name: make lab
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: sudo make lab
      - name: Keep the output of the failed tests
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: lab-failures
          path: .cache/lab/failures
          include-hidden-files: true
