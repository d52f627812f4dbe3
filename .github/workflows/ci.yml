name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # An init reaps the control plane's daemons, and etcd keeps its data in /dev/shm.
      options: --init --shm-size=2g
    timeout-minutes: 120
    steps:
      - name: Install what the next steps need
        run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git make
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      # For the control plane and Helm.
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/muster
          key: muster-${{ github.sha }}
          restore-keys: muster-
      - run: bash .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: docker build --tag muster .
      - run: docker run --rm --read-only --cap-drop=ALL muster --write-config-to=/dev/null
