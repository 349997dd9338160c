"""Targets in a child process, and the ways in which they misbehave."""

import os
import random
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from stdmm import InputError
from stdmm.core.formats import BFLOAT16
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.running.runner import run_cases
from stdmm_conformance.targets import pipe
from stdmm_conformance.targets.base import TargetError, TargetOptions
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.protocol.replies import Listener, answer_of, result_line

SMALL_SUITE = Path(__file__).parents[1] / "stored" / "bundle-1" / "suite"
# It answers zero, but for cases whose tags are its arguments. They count up from 1.
PROGRAM = """
import os, signal, subprocess, sys, time
print("stdmm 1", "info device Example 7", {handshake!r}, "ready", sep="\\n", flush=True)
{first}
for line in sys.stdin:
    if line.startswith("case"):
        tag = line.split()[1]
    if line == "end\\n":
        if tag in sys.argv[1:]:
            {fault}
        print("result", tag, "0", flush=True)
"""
SPAWN = (
    "helper = subprocess.Popen(['sleep', '300']); "
    "open('draft', 'w').write(f'{os.getpid()} {helper.pid}'); os.rename('draft', 'pids')"
)


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(fault="pass", tags="2", handshake="", first=""):
        Path("my target.py").write_text(
            PROGRAM.format(fault=fault, handshake=handshake, first=first)
        )
        return f"exec:{shlex.quote(sys.executable)} -S 'my target.py' {tags}"

    return write


def outcomes(text, cases, timeout=60):
    with open_target(text) as target:
        # Only now, so that a busy machine cannot fail the handshake.
        target._timeout, target._startup = timeout, 60
        return list(run_cases(target, cases))


def assert_ended(pids):
    def is_running(pid):
        try:
            os.kill(pid, 0)
            stat = Path(f"/proc/{pid}/stat")
            return not (stat.exists() and stat.read_text().rpartition(") ")[2].startswith("Z"))
        except (ProcessLookupError, FileNotFoundError):
            return False

    deadline = time.monotonic() + 30
    while any(is_running(int(pid)) for pid in pids.split()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("time.sleep(300)", "timed out"),
        ("while True: print('# still here', flush=True); time.sleep(0.01)", "timed out"),
        ("os.close(1); os.close(2); time.sleep(300)", "timed out"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crashed"),
        ("sys.exit('no licence')", "status 1 before answering (its last words: no licence)"),
        (f"{SPAWN}; sys.exit(0)", "status 0"),
        ("while True: os.write(1, b'0' * 9999)", "flooded standard output"),
        ("while True: os.write(1, b'#' * 999 + b'\\n')", "flooded standard output"),
        ("while True: os.write(2, b'0' * 9999)", "flooded standard error"),
        ("os.write(1, b'\\xff\\x1b[2J\\n')", "no line of the protocol"),
        ("print('classes unit-8')", "no line of the protocol"),
        ("print('result 1 0')", "answered case '1'"),
        ("print('result 2')", "0 codes, but 1"),
        ("print('result 2 0 0')", "2 codes, but 1"),
        ("print('result 2 100000000')", "not an encoding"),
        ("print('result 2 xxxxxxxx')", "hexadecimal"),
        ("print('error 2 too hot', flush=True); continue", "too hot"),
    ],
)
def test_a_fault_fails_only_the_case_in_hand(program, examples, fault, reason):
    found = outcomes(program(fault), examples[:3], 2 if reason == "timed out" else 60)
    assert [outcome.answer is None for outcome in found] == [False, True, False]
    assert found[1].status == "failed"
    assert reason in found[1].reason
    assert found[1].reason.isprintable()


def test_a_target_that_does_not_read_times_out(program):
    a = Tensor(np.zeros((1, 200_000), np.uint16), BFLOAT16)
    inputs = {"a": a, "b": Tensor(a.codes.T, BFLOAT16)}
    question = Question("matmul", {"out_format": "binary32"}, inputs)
    with open_target(program(first="print('result 1 0', flush=True); time.sleep(300)")) as target:
        target._timeout = 0.5
        with pytest.raises(TargetError, match="did not read its input"):
            target.answer(question)


@pytest.mark.parametrize(
    ("fault", "limit"), [("sys.exit(3)", pipe.MAX_FAULTS), ("time.sleep(300)", pipe.MAX_SILENCES)]
)
def test_repeated_faults_stop_the_run(program, examples, fault, limit):
    always = program(fault, " ".join(map(str, range(30))))
    found = outcomes(always, examples[:1] * 20, 60 if "exit" in fault else 0.1)
    assert len(found) == limit
    assert "so the run stops" in found[-1].reason


def test_an_answer_forgives_earlier_faults(program, examples, monkeypatch):
    monkeypatch.setattr(pipe, "MAX_FAULTS", 2)
    assert len(outcomes(program("sys.exit(3)", "1 3 5"), examples[:6])) == 6


def test_a_target_that_cannot_restart_is_lost(program, examples):
    found = outcomes(program("os.remove(sys.argv[0]); sys.exit(3)"), examples[:5])
    assert len(found) == 3
    assert "could not be started again" in found[-1].reason


@pytest.mark.parametrize(
    ("handshake", "asked"),
    [
        ("", {"exact", "blocked"}),
        ("classes unit-16", {"blocked"}),
        ("profiles exact", {"exact"}),
        ("formats bfloat16 binary16\noperations matmul", {"exact", "blocked"}),
        ("formats e4m3", set()),
        ("operations convert", set()),
    ],
)
def test_the_handshake_limits_what_is_sent(program, examples, handshake, asked):
    found = outcomes(program(handshake=handshake), examples[:4])
    assert {x.case.question.profile for x in found if x.status != "unsupported"} == asked


def test_facts_notes_and_refusals_arrive(program, examples):
    text = program("print('note slow\\r\\n\\nunsupported 1 too long', flush=True); continue", "1")
    with open_target(text) as target, pytest.raises(NotImplementedError, match="too long"):
        target.answer(examples[0].question)
    assert (target.environment, target.notes) == ({"device": "Example 7"}, ["slow"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-program", "cannot run"),
        ("'unclosed", "cannot read the command"),
        ("true; touch shell", "cannot run"),
        ("false", "status 1"),
        ("yes", "began with 'y'"),
        ("echo stdmm 2", "version '2'"),
        ("printf 'stdmm 1\\nclasses unit-9\\n'", "choose from unit-16"),
        ("printf 'stdmm 1\\nrefuse no board\\n'", "no board"),
        ("printf 'stdmm 1\\nresult 1 0\\n'", "before it printed 'ready'"),
    ],
)
def test_a_failed_handshake_is_an_input_error(program, command, message):
    with pytest.raises(InputError, match=message):
        open_target(f"exec:{command}")
    assert not Path("shell").exists()


def test_a_silent_handshake_times_out():
    with pytest.raises(InputError, match="timed out"):
        open_target("exec:sleep 300", TargetOptions(0.2))


def test_closing_ends_what_the_target_started(program, examples):
    outcomes(program(first=SPAWN), examples[:1])
    assert_ended(Path("pids").read_text())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_runner(program, ending):
    text = program(f"{SPAWN}; time.sleep(300)")
    command = [sys.executable, "-m", "stdmm_conformance", "run", "--target", text]
    with subprocess.Popen(
        [*command, "--suite", SMALL_SUITE, "--json", "kept.json"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as runner:
        while not Path("pids").exists():
            assert runner.poll() is None
            time.sleep(0.05)
        runner.send_signal(ending)
    assert_ended(Path("pids").read_text())
    assert Path("kept.json").exists() == (ending == signal.SIGINT)


MODULE = """
import os, sys, time
import stdmm
from elsewhere import STEPS
print("result 1 imported")

def matmul(*arguments, **keywords):
    print("result 1 0", input.__name__, sys.stdin.read())
    os.write(1, b"garbage\\n")
    with open("calls", "a") as calls:
        calls.write(".")
    exec(STEPS[os.path.getsize("calls") - 1])
    return stdmm.matmul(*arguments, engine="reference", **keywords)
"""


def test_python_code_is_served_in_a_child(program, examples, tmp_path, monkeypatch):
    steps = {
        "pass": ("passed", ""),
        "raise NotImplementedError('later')": ("unsupported", "later"),
        "raise ValueError('two\\nlines')": ("failed", "it raised ValueError: two lines"),
        "sys.exit(0)": ("failed", "it raised SystemExit: 0"),
        "os._exit(4)": ("failed", "it exited with status 4 before answering"),
        "None": ("passed", ""),
    }
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "elsewhere.py").write_text(f"STEPS = {list(steps)}")
    monkeypatch.syspath_prepend(tmp_path / "library")
    Path("kernel.py").write_text(MODULE)
    found = outcomes("py:kernel:matmul", examples[: len(steps)])
    assert [(x.status, x.reason.partition(" (")[0]) for x in found] == list(steps.values())
    assert "kernel" not in sys.modules


def test_an_import_error_is_exit_status_2(program, cli):
    Path("broken.py").write_text("print('ready')\nraise OSError('no driver')")
    ended = cli("run", "--target", "py:broken:matmul", "--suite", SMALL_SUITE)
    assert ended.status == 2
    assert "cannot import 'broken' (OSError: no driver)" in ended.err


def test_damaged_replies_raise_only_the_protocols_errors(examples, damaged):
    case, rng, answered = examples[0], random.Random(3), 0
    text = "stdmm 1\ninfo a b\nclasses unit-16\nnote n\nready\nerror 1 e\n"
    for _ in range(3000):
        listener = Listener()
        data = damaged((text + result_line("1", case.expected, case.question)).encode(), rng)
        try:
            for line in data.decode(errors="replace").split("\n"):
                if (reply := listener.hear(line)) and reply.kind == "result":
                    assert answer_of(reply, case.question)["d"].shape == (1, 1)
                    answered += 1
        except TargetError:
            pass
    assert 0 < answered < 3000
