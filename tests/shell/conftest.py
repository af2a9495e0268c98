import pytest

from sadhana.shell.sandbox import probe
from tests.shell.rig import Rig


@pytest.fixture(params=["landlock", "bubblewrap"])
def kind(request):
    if probe(request.param) == "none":
        pytest.skip(f"{request.param} does not work on this machine")
    return request.param


@pytest.fixture
def rig(project):
    """A shell in the best sandbox that this machine has."""
    return Rig(project)


@pytest.fixture
def confined(project, kind):
    """A shell in each real sandbox."""
    return Rig(project, kind)
