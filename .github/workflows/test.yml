# The README's demo and tests, on each system. `.ci/run` has the other checks.
name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/setup-node@v6
        with:
          node-version-file: .node-version
      - name: Install bubblewrap, and let AppArmor allow it
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -q
          sudo apt-get install -y -q bubblewrap apparmor-profiles
          profile=/usr/share/apparmor/extra-profiles/bwrap-userns-restrict
          if [ -f "$profile" ]; then sudo apparmor_parser -r "$profile"; fi
      - run: python -m pip install -e ".[test]"
      - name: Play every scene
        run: |
          for scene in $(full-agent demo --list | cut -d' ' -f1 | grep -vxE 'tests|bugfix'); do
            full-agent demo "$scene" --quiet
          done
          full-agent demo --minimal
      - run: python -m pytest
