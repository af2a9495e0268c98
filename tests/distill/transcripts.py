"""One conversation in each format. A step is a user's text, or a command with its exit code and its output."""

import json


def claude(steps, cwd):
    yield {"type": "file-history-snapshot", "snapshot": {}}
    for number, step in enumerate(steps):
        if isinstance(step, str):
            yield {"type": "user", "cwd": cwd, "message": {"role": "user", "content": step}}
            continue
        command, code, output = step
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "is_error": bool(code)}
        result["content"] = f"Exit code {code}\n{output}" if code else [{"type": "text", "text": output}]
        yield {"type": "assistant", "cwd": cwd, "message": {"content": [{"type": "thinking", "thinking": "hm"}, call]}}
        yield {"type": "user", "cwd": cwd, "message": {"content": [result]}}


def codex(steps, cwd):
    yield {"type": "session_meta", "payload": {"cwd": cwd}}
    for number, step in enumerate(steps):
        if isinstance(step, str):
            items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": step}]}]
        else:
            command, code, output = step
            name, arguments, answer = [
                (
                    "exec_command",
                    {"cmd": command},
                    f"Wall time: 1 s\nProcess exited with code {code}\nOutput:\n{output}",
                ),
                (
                    "shell",
                    {"command": ["bash", "-lc", command]},
                    json.dumps({"output": output, "metadata": {"exit_code": code}}),
                ),
            ][number % 2]
            items = [
                {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": str(number)},
                {"type": "function_call_output", "call_id": str(number), "output": answer},
            ]
        yield from ({"type": "response_item", "payload": item} for item in items)


def sadhan(steps, cwd):
    yield {"role": "system", "content": "You work in a shell."}
    for step in steps:
        if isinstance(step, str):
            yield {"role": "user", "content": step}
            continue
        function = {"name": "run_bash", "arguments": json.dumps({"command": step[0]})}
        yield {"role": "assistant", "content": None, "tool_calls": [{"id": "call_0", "function": function}]}
        yield {
            "role": "tool",
            "tool_call_id": "call_0",
            "content": "Bash Result \n returncode:{1} \n output:{2}".format(*step),
        }


def ours(steps, cwd):
    yield {"type": "notice", "text": "Loading."}
    for step in steps:
        if isinstance(step, str):
            yield {"type": "prompt", "text": step}
        else:
            yield {"type": "command", "command": step[0]}
            yield {"type": "output", "exit_code": step[1], "text": step[2]}


def write(path, steps, layout=claude, cwd="/gone/shop"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in layout(steps, str(cwd))))
    return path


MISTAKE = [
    "Install the dependencies.",
    ("npm install", 1, "npm error ERESOLVE unable to resolve dependency tree"),
    ("npm install --legacy-peer-deps", 0, "added 912 packages"),
]
