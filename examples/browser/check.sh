#!/bin/sh
# Exits 0 if the page at $1, on 127.0.0.1, shows its total once its script has run.
set -eu
profile=$(mktemp -d)
trap 'rm -rf "$profile"' EXIT
# Chromium refuses to start its own sandbox as root.
[ "$(id -u)" != 0 ] || set -- --no-sandbox "$@"

HOME=$profile "${CHROMIUM:-chromium}" --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
  --disable-background-networking --disable-component-update --host-resolver-rules="MAP * ~NOTFOUND, EXCLUDE 127.0.0.1" \
  --user-data-dir="$profile" --dump-dom "$@" 2>/dev/null |
  grep -q '>Total: 42<' || { echo "The page does not show its total."; exit 1; }
