"""Nextflow, by way of `.nextflow.log` and the tasks' folders."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sadhana.shepherd.findings import Argv, Evidence, Failure, Launch, Limit, Report, Run, Writer
from sadhana.shepherd.jobs import megabytes, minutes
from sadhana.shepherd.logs import modified, read_ends, read_log
from sadhana.shepherd.options import last_value, without
from sadhana.shepherd.signs import SYMPTOMS, diagnose, diagnose_job, ended_by, find_sign
from sadhana.shepherd.site import Process, Site

NAME = "nextflow"

_MARKS = (b"Error executing process", b"Session aborted")
_ENTRY = re.compile(r"\w{3}-\d\d \d\d:\d\d:\d\d\.\d{3} \[")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_STARTED = re.compile(r"\[\w\w/\w{6}\] (Submitted|Cached) process > (.*)")
_COMPLETED = re.compile(r"Task completed > TaskHandler\[.*name: (.*); status: COMPLETED; exit: 0;")
_SIGNAL = re.compile(r"Session aborted -- Cause: SIG([A-Z]+)|nextflow\.Session - Adieu")
_NO_INPUT = re.compile(
    r"(?:No such file(?: or directory)?|No files match pattern `.*` at path|NoSuchFileException): (.+)"
)
_BAD_SCRIPT = re.compile(
    r"(Script|Module) compilation (error|failed)|Unable to parse config|Config parsing failed"
    r"|No such (variable|property)"
    r"|Unknown (method invocation|config attribute|configuration profile)|No signature of method|Check script '"
)
_OVERWRITE = "".join(f"{name}.overwrite = true\n" for name in ("report", "timeline", "trace", "dag"))
_TIME_SIGNAL = 140  # On Slurm, Nextflow asks for SIGUSR2 shortly before the time limit.


def last_run(folder: Path, site: Site) -> tuple[float, Run] | None:
    run = Run(folder)
    if controllers := _controllers(run, site):
        argv = controllers[0].argv
        return float("inf"), replace(run, command=(NAME, *argv[(_launcher(controllers[0]) or 0) + 1 :]))
    return (written, run) if (written := modified(_log_path(run))) else None


def examine(run: Run, site: Site) -> Report:
    path = _log_path(run)
    # With -bg the launcher exits at once, and leaves the run going.
    running = run.alive or (not run.exit_code and bool(_controllers(run, site)))
    lines = read_log(path, _MARKS, 2 if running else 8) if modified(path) >= run.since else []
    report = _progress(lines, path)
    if running:
        return replace(report, failures=site.stuck(set(report.jobs)))
    said_goodbye = _find(lines, "Execution complete -- Goodbye")
    failure = _failure(run, lines)
    if cause := ended_by(run.exit_code):
        failure = Failure(cause, tuple(lines[-1:]))
    elif (run.exit_code == 0 and "-bg" not in run.command) or (not run.exit_code and said_goodbye and not failure):
        return replace(report, state="succeeded", evidence=(*_find(lines, "Error is ignored"), *said_goodbye))
    elif not failure and run.exit_code:
        failure = diagnose([read_log(run.output) if run.output else []], run.exit_code)
    elif not failure and (not any(_ENTRY.match(line.text) for line in lines) or _elsewhere(run, site)):
        return replace(report, state="unknown", evidence=tuple(lines[-1:]))
    return replace(report, state="failed", failures=(failure or Failure("interrupted", tuple(lines[-1:])),))


def writers(run: Run, site: Site) -> list[Writer]:
    text, controllers = read_ends(_log_path(run)), _controllers(run, site)
    found = re.search(r"Work-dir: (/.*?)(?: \[[^\]]*\])?\r?$", text, re.MULTILINE)
    work = Path(found[1]) if found else run.folder / (last_value(run.command, "-w", "-work-dir") or "work")

    def writes(process: Process) -> bool:
        is_task = "NXF_TASK_WORKDIR" in process.env or any(".command." in word for word in process.command[:1])
        return process in controllers or (is_task and process.works_in(work))

    alive = [process.writer for process in site.family(writes)]
    if "[SLURM] submitted" in text:
        cut_short = "Execution complete" not in text
        alive += site.cluster_writers(lambda job: Path(job.workdir).is_relative_to(work), must_know=cut_short)
    return alive + _elsewhere(run, site)


def resume(command: Argv, run: Run, report: Report, limits: Sequence[Limit], site: Site) -> Launch:
    command = command or report.command or (NAME, "run", "main.nf")
    text = read_ends(_log_path(run))
    session = re.search(rf"Session UUID: ({_UUID})", text) if modified(_log_path(run)) >= run.since else None
    command = without(command, "-name")  # A name cannot be used twice, and nor can a report's file.
    if session:
        pairs = zip(("", *command), command, strict=False)
        kept = (
            w
            for before, w in pairs
            if w != "-resume" and not (before == "-resume" and re.fullmatch(f"{_UUID}|last|[a-z]+_[a-z]+", w))
        )
        command = (*kept, "-resume", session[1])
    elif "-resume" not in command:
        command += ("-resume",)
    config = "".join(_selector(limit) for limit in limits if limit.step and limit.kind != "latency")
    if not config and not re.search(r"-with-(report|timeline|trace|dag)|file already exists", f"{command} {text}"):
        return Launch(command)
    name = f".nextflow/sadhana-{hashlib.sha256(config.encode()).hexdigest()[:8]}.config"
    return Launch((*command, "-c", name), files={name: config + _OVERWRITE})


def _selector(limit: Limit) -> str:
    setting = f"time = '{limit.value}m'" if limit.kind == "time" else f"memory = '{limit.value} MB'"
    return f"process {{ withName: '{limit.step}' {{ {setting} }} }}\n"


def _log_path(run: Run) -> Path:
    return run.folder / (last_value(run.command, "-log") or ".nextflow.log")


def _launcher(process: Process) -> int | None:
    """Where Nextflow's own arguments begin: after its script, or after the class or jar that Java runs."""
    if process.command and Path(process.command[0]).name == NAME:
        return len(process.argv) - len(process.command)
    if process.argv and Path(process.argv[0]).name == "java":
        named = (i for i, word in enumerate(process.argv) if re.search(r"nextflow(\.cli\.Launcher|[^/]*\.jar)$", word))
        return max(named, default=None)
    return None


def _controllers(run: Run, site: Site) -> list[Process]:
    return [process for process in site.processes if process.cwd == str(run.folder) and _launcher(process) is not None]


def _elsewhere(run: Run, site: Site) -> list[Writer]:
    path = _log_path(run)
    text = read_ends(path)
    host = re.search(r"^ *Process: \d+@(\S+)", text, re.MULTILINE)
    is_over = "Execution complete" in text or " ERROR " in text or (run.job and modified(path) >= run.since)
    if host and not is_over and site.out_of_sight(host[1]):
        return [Writer(f"Nextflow was started on {host[1]}, and cannot be seen from here (ask there)", certain=False)]
    return []


def _find(lines: Sequence[Evidence], pattern: str | re.Pattern[str]) -> tuple[Evidence, ...]:
    """The first line that matches, if any."""
    matches = re.compile(pattern).search
    return next(((line,) for line in lines if matches(line.text)), ())


def _progress(lines: list[Evidence], path: Path) -> Report:
    """Nextflow finds its tasks as it goes, so the total is of those that it has started."""
    text = "\n".join(line.text for line in lines)
    started = _STARTED.findall(text)
    finished = [*_COMPLETED.findall(text), *(name for how, name in started if how == "Cached")]
    out = set(re.findall(r"\[SLURM\] submitted .* > jobId: (\d+)", text))
    out -= set(re.findall(r"Task completed > TaskHandler\[jobId: (\d+)", text))
    command = re.search(r"Launcher - \$> \S*nextflow (.*)", text)
    return Report(
        "running",
        done=len(finished) if started else None,
        total=max(len(started), len(finished)) or None,
        recounts=True,
        command=(NAME, *(a or b for a, b in re.findall(r"'([^']*)'|(\S+)", command[1]))) if command else (),
        logs=(path,),
        finished=frozenset(finished),
        jobs=tuple(sorted(out)),
    )


def _failure(run: Run, lines: list[Evidence]) -> Failure | None:
    """The first thing that ended the session. Errors that were retried or ignored are logged at a lower level."""
    first = _find(lines, rf"\] ERROR |^ERROR ~|Session aborted -- Cause|{_SIGNAL.pattern}")
    if not first:
        return None
    if found := _SIGNAL.search(first[0].text):
        return Failure("interrupted" if found[1] == "HUP" else "cancelled", first)
    rest = [line for line in lines if line.line >= first[0].line]
    if error := _find(rest, "Error executing process >"):
        return _failed_task(run, [line for line in rest if line.line >= error[0].line])
    rest = rest[:60]
    if locked := _find(rest, "Unable to acquire lock on session"):
        return Failure("interrupted", locked)
    if missing := _find(rest, _NO_INPUT):
        name = _NO_INPUT.split(missing[0].text)[1].strip()
        return Failure("missing_input", missing, files=(run.folder / name,))
    if wrong := _find(rest, _BAD_SCRIPT):
        return Failure("workflow_definition", wrong)
    return find_sign(rest, SYMPTOMS) or Failure("unknown", first)


def _failed_task(run: Run, lines: list[Evidence]) -> Failure:
    sections: dict[str, list[Evidence]] = {}
    section: list[Evidence] = []
    for line in lines[1:]:
        if _ENTRY.match(line.text):
            break
        if line.text[0].isspace():
            section.append(line)
        else:
            section = sections.setdefault(line.text.partition(" [")[0].rstrip(":"), [])

    def value(name: str) -> str:
        return "".join(line.text.strip() for line in sections.get(name, [])[:1])

    work = run.folder / (value("Work dir") or "work")
    if not work.is_dir():  # The folder has been moved.
        work = run.folder.joinpath(*work.parts[-3:])
    paths = (work / ".command.err", work / ".command.log")
    caused = sections.get("Caused by", [])
    logs = [*(read_log(path, tail_blocks=2) for path in paths), sections.get("Command error", []), caused]
    status = re.search(
        r"\d{1,3}", value("Command exit status") or " ".join(re.findall(r"status \((\d+)", value("Caused by")))
    )
    exit_code = int(status[0]) if status else None

    failure = diagnose_job("TIMEOUT" if exit_code == _TIME_SIGNAL else "", logs, exit_code)
    if _find(caused, "Missing output file"):
        failure = Failure("missing_output", (), may_pass=True)
    elif _find(caused, "(?i)exceeded running time limit"):
        failure = Failure("time_limit", ())
    elif failure.cause == "rule_error" and _find(caused, "terminated for an unknown reason"):
        failure = Failure("unknown", (), may_pass=True)
    elif failure.cause == "rule_error" and (wrong := _find(caused, _BAD_SCRIPT)):
        failure = Failure("workflow_definition", wrong)
    task = lines[0].text.partition("process > ")[2].strip("'")
    step = re.sub(r"[^\w:].*", "", task)
    wrapper = read_ends(work / ".command.run")
    partition = re.search(r"^#SBATCH -p (\S+)", wrapper, re.MULTILINE)
    return replace(
        failure,
        evidence=tuple(dict.fromkeys((*failure.evidence, *caused[:1], lines[0]))),
        step=step,
        task=task,
        limit=_limit(failure, step, f"{wrapper}\n{value('Caused by')}"),
        partition=partition[1] if partition else "" if "#SBATCH" in wrapper else None,
        logs=paths,
    )


def _limit(failure: Failure, step: str, wrapper: str) -> Limit | None:
    """What the task asked of Slurm or of its container, as its wrapper script says."""
    if failure.cause == "out_of_memory" and (found := re.search(r"(?:#SBATCH --mem|--memory)[ =](\w+)", wrapper)):
        return Limit("memory", size, step) if (size := megabytes(found[1])) else None
    if failure.cause == "time_limit" and (found := re.search(r"#SBATCH (?:-t|--time)[ =](\S+)", wrapper)):
        return Limit("time", length, step) if (length := minutes(found[1])) else None
    if failure.cause == "time_limit" and (found := re.search(r"running time limit \((.*)\)", wrapper)):
        parts = re.findall(r"(\d+)([dhm])\b", found[1])
        return Limit("time", sum(int(n) * {"d": 1440, "h": 60, "m": 1}[unit] for n, unit in parts) or 1, step)
    return None
