"""The one workflow of each agent: run a cycle, then sleep until its next wake or a signal.

Only the agent's id and a number of seconds enter its history. Workflows in flight replay this code, so it must never
change: what is to be different goes in the activity.
"""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

WORKFLOW, ACTIVITY, SIGNAL = "SadhanaAgent", "cycle", "changed"
SILENT = timedelta(seconds=5)
_CYCLES_A_HISTORY = 20


@workflow.defn(name=WORKFLOW, sandboxed=False)
class AgentWorkflow:
    def __init__(self) -> None:
        self._changed = False

    @workflow.signal(name=SIGNAL)
    def changed(self) -> None:
        self._changed = True

    @workflow.run
    async def run(self, agent_id: int) -> None:
        for _ in range(_CYCLES_A_HISTORY):
            self._changed = False
            seconds: float | None = await workflow.execute_activity(
                ACTIVITY,
                agent_id,
                start_to_close_timeout=timedelta(days=365),
                heartbeat_timeout=SILENT,
                retry_policy=RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=2)),
            )
            if seconds is None and not self._changed:
                return
            if seconds:
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self._changed, timeout=seconds)
        workflow.continue_as_new(agent_id)
