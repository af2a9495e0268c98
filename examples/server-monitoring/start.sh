#!/bin/sh
# start.sh [OPTION...]: alert when this machine passes a threshold. The agent keeps the MAX_ variables that are set now.
THRESHOLDS=$(cd "$(dirname "$0")" && pwd)/thresholds.sh
export THRESHOLDS
# shellcheck disable=SC2016
exec sadhana start "Keep this server within its limits." --keep 'sh "$THRESHOLDS"' --interval 1m --observe-only "$@"
