"""Optional dependencies."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec


def install_command(requirements: Sequence[str]) -> str:
    """The command that installs an extra into this very environment, which may have been made without pip.

    The extra is spelled out: the project itself is not on PyPI, so its name would not install it.
    """
    python, wanted = shlex.quote(sys.executable), shlex.join(requirements)
    if find_spec("pip"):
        return f"{python} -m pip install {wanted}"
    if shutil.which("uv"):
        return f"uv pip install --python {python} {wanted}"
    return f"{python} -m ensurepip && {python} -m pip install {wanted}"
