#!/bin/sh
# start.sh TEST_COMMAND [OPTION...]: keep this project's tests green.
tests=${1:?give the command that runs the tests}
shift
exec sadhana start "The tests fail. Fix the code, not the tests." \
  --keep "$tests" --watch . --interval 1h --timeout 10m \
  --protect "tests/**/*.py" --protect "test_*.py" --protect conftest.py "$@"
