#!/bin/bash
# Run the tests marked `fleet`. They start Postgres and Temporal's development server on loopback, and stop them again.
# This installs either program if it is missing. Arguments go to pytest. PYTHON names the interpreter.
#
#   test-fleet.sh --run COMMAND...    run that in place of the tests, as for the benchmark
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/.tools

find_programs() {
  local debian
  debian=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
  export SADHANA_TEST_FLEET_PATH=$debian:$tools/postgresql/bin:$tools/temporalio-cli/bin:$PATH
}

has() { PATH=$SADHANA_TEST_FLEET_PATH command -v "$1" >/dev/null; }

from_conda_forge() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "test-fleet: conda-forge's $1 is needed. Put its programs on the PATH, or install micromamba." >&2
    exit 1
  }
  "$conda" create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$1"
}

find_programs
has temporal || from_conda_forge temporalio-cli
if ! has initdb; then
  # Under root, Postgres runs as `nobody`, who may not be able to read .tools.
  if ((EUID == 0)) && has apt-get; then
    apt-get update --quiet --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --quiet --no-install-recommends postgresql
  else
    from_conda_forge postgresql
  fi
  find_programs
fi

if [[ ${1:-} == --run ]]; then exec "${@:2}"; fi
# The tests mostly wait, so more processes than cores still help.
exec "${PYTHON:-.venv/bin/python}" -m pytest -q -m fleet --numprocesses 3 "$@"
