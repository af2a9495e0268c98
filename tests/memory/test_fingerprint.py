from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sadhana.memory.fingerprint import fingerprint

SAME = [
    ("2026-03-01T10:00:00.123Z down", "2027-11-30T23:59:59.9+02:00 down"),
    ("[2026-03-01 10:00:00,123] down", "[2026-04-02 11:01:01,999] down"),
    ("Mar  1 10:00:00 host sshd[123]: refused", "Dec 25 09:10:11 host sshd[99887]: refused"),
    ("[01/Mar/2026:10:00:00 +0000] 502", "[12/Apr/2026:11:30:09 +0000] 502"),
    ("checked at 10:00:00.", "checked at 23:59:01."),
    ("time:2026-03-01T10:00:00Z-worker down", "time:2026-03-02T11:00:01Z-worker down"),
    ("-rw-r--r-- 1 a a 12 Mar  1 10:00 f", "-rw-r--r-- 1 a a 12 Mar  2 11:15 f"),
    ("ts=1767225600 down", "ts=1767225999.123 down"),
    ("1767225600123456789 down", "1767225601987654321 down"),
    ("[  12.345678] oom", "[98765.000001] oom"),
    ("worker pid=12 died", "worker pid=34567 died"),
    ('{"pid": 12}', '{"pid": 345}'),
    ("Killed process 123 (java)", "Killed process 4567 (java)"),
    ("run.sh: line 3:  1234 Killed  ./a", "run.sh: line 3: 98765 Killed ./a"),
    ("  PID TTY CMD\n  12 ? nginx", "  PID TTY CMD\n4567 ? nginx"),
    ("job 123e4567-e89b-12d3-a456-426614174000 lost", "job 00000000-1111-2222-3333-ABCDEFabcdef lost"),
    ("<Conn at 0x7f3a2c001230>", "<Conn at 0x55d0c0ffee00>"),
    ("1 failed in 0.12s", "1 failed in 63.20s"),
    ("1 failed in 59.00s", "1 failed in 403s (0:06:43)"),
    ("real 0m0.003s", "real 1m12.900s"),
    ("timed out after 5001 ms", "timed out after 5003 ms"),
    ("Up 3 hours", "Up 2 days"),
    ('"duration_ms": 12', '"duration_ms": 340'),
    ("cannot read /tmp/tmpab12_x9z/a.txt", "cannot read /tmp/tmpzzzz0000/a.txt"),
    ("\x1b[31mdown\x1b[0m\r\n", "down"),
]
DIFFERENT = [
    ("HTTP 502", "HTTP 503"),
    ("HTTP/1.1 404 in 3ms", "HTTP/1.1 500 in 3ms"),
    ("[Errno 2] no", "[Errno 13] no"),
    ("exit code 1", "exit code 137"),
    ("process exited 1", "process exited 2"),
    ("status 0xC0000005", "status 0xC0000135"),
    ("missing data1.csv", "missing data2.csv"),
    ("missing backup-2026-03-01.tar", "missing backup-2026-03-02.tar"),
    ("missing logs/2026-03-01.log", "missing logs/2026-03-02.log"),
    ("missing 5s.wav", "missing 10s.wav"),
    ("missing /srv/tmp_orders1.db", "missing /srv/tmp_orders2.db"),
    ("missing 123e4567-e89b-12d3-a456-426614174000.csv", "missing 123e4567-e89b-12d3-a456-426614174000.txt"),
    ("disk 91%", "disk 92%"),
    ("3 failed", "4 failed"),
    ("a.py:10:5: bad", "a.py:11:5: bad"),
    ("a.py:10:15:20 bad", "a.py:11:15:20 bad"),
    ("10.0.0.1:80 refused", "10.0.0.2:80 refused"),
    ("1767225600 bytes free", "1567225600 bytes free"),
    ("needs 1.2.3", "needs 1.2.4"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_what_differs_on_every_run_is_ignored(one, other):
    assert fingerprint(one, 1) == fingerprint(other, 1)


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_what_tells_failures_apart_is_kept(one, other):
    assert fingerprint(one, 1) != fingerprint(other, 1)


def test_the_exit_code_counts():
    assert len({fingerprint("down", code) for code in (0, 1, 2, None)}) == 4


@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2038, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%a %b %e %H:%M:%S UTC %Y", "%a, %d %b %Y %H:%M:%S GMT", "%D %T", "%s"]),
    st.integers(1, 4_000_000),
    st.uuids(),
)
def test_any_time_process_and_request_give_one_fingerprint(time, layout, pid, request):
    def line(time, pid, request):
        return f"{time:{layout}} ERROR [pid {pid}] request {request} got 503 after {pid / 7:.2f}s"

    expected = fingerprint(line(datetime(2026, 1, 1), 1, "123e4567-e89b-12d3-a456-426614174000"), 1)
    assert fingerprint(line(time, pid, request), 1) == expected
