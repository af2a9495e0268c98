#!/bin/sh
# Start an agent that reviews dreams. It calls its model only after another dream has woken.
# Usage: sh start.sh [options of `sadhana start`]
exec sadhana start "$(cat "$(dirname "$0")/goal.txt")" --name synthesis --interval 30m "$@"
