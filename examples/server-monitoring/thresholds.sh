#!/bin/sh
# Fails, naming each limit that is passed. All are in percent; a load of 100 keeps every core busy. For Linux.
# It prints the limit and not the reading, so that a failure that stays looks the same each time.
status=0
over() { [ "$2" -le "$3" ] || { echo "$1 is above $3%"; status=1; }; }

over "disk use of ${DISK:-.}" "$(df -P "${DISK:-.}" | awk 'NR == 2 { print $5 + 0 }')" "${MAX_DISK:-90}"
over "memory use" "$(awk '/^MemTotal/ { all = $2 } /^MemAvailable/ { print int(100 - 100 * $2 / all) }' /proc/meminfo)" "${MAX_MEMORY:-90}"
over "load" "$(awk -v cores="$(nproc)" '{ print int(100 * $2 / cores) }' /proc/loadavg)" "${MAX_LOAD:-200}"
exit $status
