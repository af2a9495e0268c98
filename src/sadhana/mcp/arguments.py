"""Arguments that several tools take."""

from typing import Annotated

from pydantic import Field

AgentId = Annotated[int | str, Field(description="The agent's id, or its name.")]
Realm = Annotated[
    str | None, Field(description="project:<name>, or brahman for the general one. Default: this project.")
]
OnlyRealm = Annotated[str | None, Field(description="Only those of this realm, such as project:<name>.")]
Limit = Annotated[int, Field(description="The most to return.")]
Directory = Annotated[str, Field(description="The working directory, as an absolute path. Default: the server's.")]
Interval = Annotated[float | str | None, Field(description="The time between cycles: seconds, or 90s, 5m, 2h, 7d.")]
