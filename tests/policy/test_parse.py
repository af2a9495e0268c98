import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sadhana.policy.judge import judge
from sadhana.policy.parse import programs, read_calls
from tests.policy.cases import POLICY

# Each puts a script where bash may or may not run it. The only program in them is `mark`, which prints a line.
FRAMES = [
    "true && @", "true | @", "(@\n)", "{ @\n}", ": $(@\n)", ': "a $(@\n) b"', ": `@`", "if true; then @\nfi",
    "for i in 1; do @\ndone", "f() { @\n}; f", "case a in a) @\n;; esac", ": ${u:-$(@\n)}", ': "${u:-`@`}"',
    ": <<E\n  $(@\n)\nE", ": <<E\n`@`\nE", ": <<'Q'\n@\nQ", ": <<E; @\nE", ": <<-E\n\ta\n\tE\n@", ": '@'", "# @",
    ": \\\n@", ": a\n\\\n@", ": \\ #; @", ": a#; @", ": $((1 << 2))\n@", ": <<< a\n@", "eval '@'", "! @", "time @",
    "v=$(@\n)", ": \\\r\n@", "[[ $(@\n) ]]", "a=(1 $(@\n))", "v=1 @", ">/dev/null @", ": $'\\''; @", "a[$(@\n)0]=1",
]  # fmt: skip
PIECES = [*"'\"`\\$(){}[]<>|&;#*~=!\n\r\0 ⟦⟧…\x1f\udc80", "$(", "${", "<<E", "\nE\n", "rm ", "-rf ", "sh -c ", "a", "/"]
PIECES += ["for a in ", "; do ", "; done", "xargs ", "find ", "python -c ", "cd ", "f()", "ssh ", "git ", "cp ", "tar "]


def test_programs_lists_wrappers_and_what_they_run():
    assert programs("cd 'my dir' && A=1 nice -n 5 make -j2 > log | tee \"$A\"b") == [
        ("cd", "my dir"),
        ("nice", "-n", "5", "make", "-j2"),
        ("make", "-j2"),
        ("tee", "⟦A⟧b"),
    ]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAMES), min_size=1, max_size=3), st.sampled_from(["mark", "\\mark", "m'a'\"r\"k"]))
def test_what_bash_runs_is_seen_or_doubted(tmp_path_factory, frames, script):
    for frame in frames:
        script = frame.replace("@", script)
    bash = ["bash", "-c", 'exec 9>&1 >/dev/null; mark() { echo ran >&9; }; eval "$1"', "-", script]
    ran = subprocess.run(bash, capture_output=True, stdin=subprocess.DEVNULL, cwd=tmp_path_factory.getbasetemp()).stdout
    calls = read_calls(script, "/", {"HOME": "/"})
    assert not ran or any(call.doubt or call.argv[:1] == ("mark",) for call in calls)


@pytest.mark.parametrize(
    "words",
    [
        'a\\ b \'c d\' "e\\"f\\g"',
        "x{a,b}{1,2} '{a,b}' {}",
        "$v \"$v\" ''",
        "$'a\\tb\\x41' $\"c\"",
        "${u:-d} ${v:+e}f $e",
        "~ ~/a '~' a~ of=~/b",
        "a\\\nb c \\\n d",
        "\"$(echo 'a  b')\" $(echo a b)",
        '"${l[@]}"',
    ],
)
def test_words_expand_as_in_bash(words, home):
    script = f"v='p q'; e=; l=(1 '2 3'); printf '%s\\0' {words}"
    expected = subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split("\0")[:-1]
    assert list(read_calls(script, "/", {"HOME": str(home)})[-1].argv[2:]) == expected


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gets_a_verdict(text):
    assert judge(text, POLICY).reason


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo " + "a" * 200_000, "200,000 characters"),
        ("nice " * 40 + "ls", "16 deep"),
        ("echo " + "$(echo " * 40 + ")" * 40, "16 deep"),
        ("{ " * 3000 + "ls;" + " };" * 3000, "nested too deeply"),
        ("ls\n" * 2001, "2,000 calls"),
        ("for a in 1 2 3 4 5 6 7 8; do " * 9 + "x=1" + "; done" * 9, "2,000 calls"),
        ("echo " + "{a,b}" * 40, "braces"),
        ("a=xx;" + "a=$a$a;" * 60, "grows"),
        ("cat <<E\na\nE\n" * 51, "50 heredocs"),
        ("a|" * 3001, "3,000 |"),
    ],
    ids=range(10),
)
def test_past_a_limit_it_asks(command, said):
    found = judge(command, POLICY)
    assert found.verdict == "ask" and said in found.reason


def test_long_ordinary_commands_are_within_the_limits():
    assert judge("cat > a.py <<'E'\n" + "print('<<a', 1)\n" * 10_000 + "E", POLICY).verdict == "allow"
    assert judge(" && ".join(["touch a"] * 1500), POLICY).verdict == "allow"


def test_text_that_is_slow_to_parse_is_given_up_on():
    assert judge("<<" * 95_000, POLICY).verdict == "ask"
