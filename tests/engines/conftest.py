from tests.fleet.fixtures import *  # noqa: F403
