#!/bin/bash
# Run the tests marked `slurm` against two real Slurms side by side, one with sacct and one without. It needs root.
# Arguments go to pytest. PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(slurmctld slurmd slurmdbd slurm-client munge mariadb-server iproute2)
if (($(dpkg-query --show --showformat '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed) < ${#packages[@]})); then
  apt-get update --quiet --quiet
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --quiet --no-install-recommends "${packages[@]}"
fi

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

test_on_a_rig() (
  name=$1
  export SADHANA_TEST_RIG=$work/$name
  trap 'scripts/slurm-rig.sh down' EXIT
  scripts/slurm-rig.sh up "$2"
  scripts/slurm-rig.sh run "${PYTHON:-.venv/bin/python}" -m pytest -m slurm -q -p no:cacheprovider tests/shepherd "${@:3}"
)

test_on_a_rig with-sacct --sacct "$@" &>"$work/with-sacct.log" &
with=$!
test_on_a_rig without-sacct "" "$@" &>"$work/without-sacct.log" &
without=$!

status=0
wait $with || status=1
wait $without || status=1
tail --lines +1 "$work"/*.log
exit $status
