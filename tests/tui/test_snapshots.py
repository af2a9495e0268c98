"""Whole screens as text. After a change that is meant, run `pytest tests/tui --snapshot-update` and read the diff."""

import pytest

from tests.support.model_server import Turn, bash
from tests.tui.fleet import add_approval, add_three

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.parametrize("size", [(80, 24), (140, 40), (40, 16)], ids="{0[0]}x{0[1]}".format),
]


async def test_chat(chat, model, saved, size):
    model.script(
        Turn(calls=bash("seq 30 | tee n.txt", "write the numbers").calls, reasoning="seq can count."),
        "I wrote **30** numbers to `n.txt`.",
        bash("git push --force"),
    )
    async with chat(size, check="test -s n.txt") as user:
        assert await user.settles() == saved(name="welcome")
        await user.send("count to 30")
        await user.sees("verified")
        assert await user.settles() == saved(name="task")
        await user.press("ctrl+s")
        await user.sees("r rename")
        assert await user.settles() == saved(name="conversations")
        await user.press("escape")
        await user.send("publish it")
        await user.sees("y once")
        assert await user.settles(jobs=1) == saved(name="approval")


async def test_dashboard(dashboard, core, shop, daemon, saved, size):
    async with dashboard(size) as user:
        assert await user.settles() == saved(name="empty")
        await user.press("n")
        assert await user.settles() == saved(name="new")
        await user.press("escape")
        add_three(core, shop)
        add_approval(core, 3, "git push --force")
        await user.until(lambda: user.main.overview.approvals)
        assert await user.settles() == saved(name="agent")
        await user.press("j")
        assert await user.settles() == saved(name="pipeline")
        await user.press("2")
        assert await user.settles() == saved(name="approvals")
