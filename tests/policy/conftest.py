"""Commands in these tests are strings to judge. None of the risky ones is ever run."""

from pathlib import Path

import pytest

from sadhana.policy.judge import Policy


@pytest.fixture
def policy():
    """A project in a home directory, neither of which exists."""
    home = Path("/home/ada-nowhere")
    private = (home / ".config/sadhana", home / ".local/share/sadhana", home / ".sadhan")
    return Policy(home / "code/app", home, private, (), variables=(("USER", "ada-nowhere"),))
