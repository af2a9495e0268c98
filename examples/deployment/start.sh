#!/bin/sh
# start.sh URL [OPTION...]: succeed once URL has answered for ten minutes on end. For the last step of a deployment.
set -e
URL=${1:?give the address of the health page}
export URL
shift
name=deploy-$(date +%s)
# shellcheck disable=SC2016
sadhana start "Confirm that the deployment is healthy." --name "$name" --observe-only \
  --until 'curl --fail --silent --show-error --max-time 10 --output /dev/null "$URL"' --stable-for 10m --interval 15 "$@"
sadhana wait "$name" --timeout "${GIVE_UP_AFTER:-30m}" || { sadhana stop "$name" --failed --reason "never stable"; exit 1; }
