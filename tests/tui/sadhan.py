"""Sessions as sadhan saves them."""

import json
import re


def calls(**arguments):
    function = {"name": "run_bash", "arguments": json.dumps(arguments)}
    return {"role": "assistant", "content": "", "tool_calls": [{"id": "call_0", "function": function}]}


def result(code, output):
    return {"role": "tool", "content": f"Bash Result \n returncode:{code} \n output:{output}", "tool_call_id": "call_0"}


SESSION = [
    {"role": "system", "content": "Be useful."},
    {"role": "user", "content": "count the files"},
    calls(command="ls", reason="look"),
    result(0, "a.txt\n"),
    calls(command="wc -l b"),
    result(1, "no such file"),
    {"role": "assistant", "content": "There is one."},
]


def write_session(home, cwd, messages, tail=""):
    folder = home / ".sadhan" / "sessions" / re.sub(r"[^A-Za-z0-9]+", "_", str(cwd)).strip("_")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "20260102_030405.jsonl"
    file.write_text("".join(json.dumps(message) + "\n" for message in messages) + tail)
    return file
