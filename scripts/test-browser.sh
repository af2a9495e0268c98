#!/bin/bash
# Run the tests marked `browser` against the real Playwright MCP, Chromium and the MCP Inspector.
# It takes Node.js 20 or later, and root if Chromium is missing. Arguments go to pytest. PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(@playwright/mcp@0.0.86 @modelcontextprotocol/inspector-cli@1.0.5)
prefix=$PWD/.tools/node

if ! command -v chromium >/dev/null; then
  apt-get update --quiet --quiet
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --quiet --no-install-recommends chromium
fi
if [[ $(cat "$prefix/installed" 2>/dev/null) != "${packages[*]}" ]]; then
  mkdir -p "$prefix"
  npm install --prefix "$prefix" --save-exact --no-package-lock --ignore-scripts --no-audit --no-fund "${packages[@]}"
  echo "${packages[*]}" >"$prefix/installed"
fi

SADHANA_TEST_NODE_PATH=$prefix/node_modules/.bin:$(dirname "$(command -v node)"):$(dirname "$(command -v chromium)") \
  "${PYTHON:-.venv/bin/python}" -m pytest -m browser -q -p no:cacheprovider tests/mcp "$@"
