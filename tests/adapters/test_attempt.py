"""Real child processes, and the status that each way of ending gets."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from benchmarks.tally import wait_until
from shoalmap import StudyError
from shoalmap.adapters.supervision.attempt import ask_adapter, attempt
from shoalmap.adapters.supervision.folder import RunFolder

READ_Y = {"read": {"y": {"after": "y ="}}}
READ_COLUMN = {"read": {"y": {"column": "y"}}}


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("script", "keys", "status", "cause"),
    [
        ("echo y = 1", READ_Y, "ok", ""),
        ("true", {}, "ok", ""),
        ("echo y = 1; exit 4", READ_Y | {"exit_codes": [0, 4]}, "ok", ""),
        ("echo y = 1; exit 4", READ_Y, "crashed", "exit code 4"),
        ("kill -SEGV $$", {}, "crashed", "segmentation fault"),
        ("sh -c 'kill -FPE $$'; exit $?", {}, "crashed", "SIGFPE"),
        ("sleep 60", {"timeout": 0.3}, "crashed", "timeout after 0.3 s"),
        ("echo y = NaN", READ_Y, "crashed", "output y is NaN"),
        ("true", READ_Y, "crashed", "missing output y"),
        ("true", {"read": {"y": {"file": "out", "after": "y"}}}, "crashed", "out was not written"),
        ("printf '{\"y\": 1.2' > outputs.json", {}, "crashed", "cut-off output"),
        ("printf 'y = 1.2E-'", READ_Y, "crashed", "y is cut off"),
        ("printf 'y = 1.2'", READ_Y | {"crash_unless": "THE END"}, "crashed", "cut-off output"),
        (
            "echo y = 1; echo DIVERGED > a",
            READ_Y | {"crash_if": {"file": "a", "pattern": "DIV.*"}},
            "crashed",
            "DIVERGED",
        ),
        ("printf 't y z\\n1 1 1\\n2 2 2\\n3 gave up\\n'", READ_COLUMN, "error", "crash_if"),
        ("printf 't y z\\n1 1 1\\n2 2 2\\n3 gave up\\n'", READ_COLUMN | {"crash_if": "gave up"}, "crashed", "gave up"),
        ("echo DIVERGED; exit 1", {"crash_if": "DIVERGED"}, "crashed", "DIVERGED"),
        ("echo License: GPL. Licence checked out. Solver failed; exit 1", {}, "crashed", "exit code 1"),
        ("echo mesh server busy; exit 1", {"retry_if": "server busy"}, "lost", "server busy"),
        ("kill -TERM $$", {}, "lost", "SIGTERM"),
        ("kill -KILL $$", {}, "lost", "SIGKILL"),
        ("exit 138", {}, "crashed", "exit code 138"),
        ("sh -c 'kill -USR1 $$'; exit $?", {}, "lost", "SIGUSR1"),
        ("sh -c 'kill -XCPU $$'; exit $?", {}, "lost", "SIGXCPU"),
        ("sh -c 'kill -TERM $$'; exit $?", {}, "lost", "SIGTERM"),
        ("python -c 'import no_such_library'", {}, "error", "no_such_library"),
        ("python no_such_script.py", {}, "error", "no_such_script"),
        ("no-such-solver", {}, "error", "not found"),
        ("echo {{ z }}", {}, "error", "'z' is undefined"),
        ("echo [1] > outputs.json", {}, "error", "one object"),
    ],
)
def test_command(job, script, keys, status, cause):
    outcome = attempt(job(command=["sh", "-c", script], **keys))
    assert outcome.status == status
    assert cause in outcome.cause


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("return None", "ok", ""),
        ("return {'y': 1 / 0}", "crashed", "ZeroDivisionError"),
        ("raise shoalmap.Crash('diverged')", "crashed", "diverged"),
        ("ctypes.string_at(0)", "crashed", "segmentation fault"),
        ("while True: pass", "crashed", "timeout"),
        ("return {'y': float('inf')}", "crashed", "output y is infinite"),
        ("return {'y': (-1) ** 0.5}", "crashed", "complex"),
        ("import numpy\nreturn {'y': numpy.ma.masked_all(3).max()}", "crashed", "y is NaN"),
        ("sys.exit(3)", "crashed", "SystemExit: 3"),
        ("os._exit(0)", "crashed", "missing output"),
        ("raise shoalmap.Lost('no dongle')", "lost", "no dongle"),
        ("open('/dev/full', 'wb', 0).write(b'x')", "lost", "No space left"),
        ("import no_such_library", "error", "no_such_library"),
        ("return (", "error", "SyntaxError"),
        ("return 1.5", "error", "Return a dict"),
    ],
)
def test_function(function, body, status, cause):
    outcome = attempt(function(body, timeout=3))
    assert outcome.status == status
    assert cause in outcome.cause


def test_a_function_gets_seed_options_and_threads_and_its_log_is_kept(function):
    body = "print('\\x1b[31mhello\\a')\n"
    body += "return dict(x=x, y=seed * gain, status=0, note='fine', n=os.environ['OMP_NUM_THREADS'])"
    outcome = attempt(function(body, "x, seed, gain", options={"gain": 2}, cores=3))
    assert (outcome.outputs, outcome.log_tail) == ({"x_output": 1 / 3, "y": 84, "status_output": 0, "n": 3}, "hello")


def test_a_function_finds_its_files_in_the_runs_folder(function, tmp_path):
    (tmp_path / "gain.txt").write_text("3")
    assert attempt(function("return {'y': open('gain.txt').read()}", files="gain.txt")).outputs == {"y": 3}


def test_a_function_may_be_annotated_with_types_that_it_does_not_import(function):
    assert attempt(function("return {'y': 3 * x}", "x: Length")).outputs == {"y": 1}


def test_a_function_with_other_arguments_is_an_error(function):
    assert attempt(function("pass", "width")).status == "error"


@pytest.mark.parametrize("command", [["no-such-solver"], [["sleep", "600"], ["no-such-solver"]]])
def test_a_missing_program_is_an_error_before_anything_runs(job, command):
    outcome = attempt(job(command=command))
    assert outcome.status == "error"
    assert "'no-such-solver' was not found" in outcome.cause


def test_templates_files_links_environment_and_steps(job, tmp_path):
    (tmp_path / "deck.j2").write_bytes(b"{{ x }}|{{ x | fixed(8) }}|{{ seed }} \xb0C\n")
    (tmp_path / "mesh").mkdir()
    (tmp_path / "mesh/nodes").write_text("nodes")
    (tmp_path / "table").write_text("table")
    (tmp_path / "post.py").write_text(
        "import json, os, sys; print(json.dumps({'y': os.environ['TWICE'], 'n': len(sys.argv[1])}))"
    )
    steps = [
        {"run": ["cat"], "stdin": "in/deck", "stdout": "echo"},
        {"run": ["python", "post.py", "; rm $x"], "stdout": "outputs.json"},
    ]
    made = job(
        command=steps, templates={"in/deck": "deck.j2"}, files="mesh", links="table", env={"TWICE": "{{ 2 * x }}"}
    )
    assert attempt(made).outputs == {"y": 2 / 3, "n": 7}
    folder = RunFolder(made.folder).path
    assert (folder / "echo").read_bytes() == b"0.3333333333333333|0.333333|42 \xb0C\n"
    assert (folder / "mesh/nodes").read_text() == "nodes"
    assert (folder / "table").readlink() == tmp_path / "table"
    assert json.loads((folder / "inputs.json").read_text()) == {"x": 1 / 3}


def test_set_up_is_checked_without_running(job, tmp_path):
    (tmp_path / "deck.j2").write_text("{{ x }}\n{{ sead }}")
    with pytest.raises(StudyError, match=r"deck.j2, line 2: 'sead' is undefined. Did you mean 'seed'"):
        ask_adapter(job(command=["true"], templates={"deck": "deck.j2"}), "describe")
    with pytest.raises(StudyError, match="'mesh' was not found"):
        ask_adapter(job(command=["true"], files="mesh"), "describe")


def test_a_subclass_and_all_the_code_that_it_imports(job, tmp_path):
    (tmp_path / "units.py").write_text("GAIN = 3")
    (tmp_path / "mine.py").write_text(
        "from shoalmap import Simulator\nimport units\n"
        "class Mine(Simulator):\n"
        "    def simulate(self, point, run):\n"
        "        run.execute(['echo', point['x'] * units.GAIN + self.options['shift']], stdout='y')\n"
        "        return {'y': (run.dir / 'y').read_text()}\n"
    )
    made = job(adapter="mine:Mine", options={"shift": 1})
    assert attempt(made).outputs == {"y": 2}
    assert ask_adapter(made, "describe")["sources"] == [str(tmp_path / "mine.py"), str(tmp_path / "units.py")]


@pytest.mark.parametrize(("ending", "status"), [("sleep 60", "crashed"), ("true", "ok")])
def test_nothing_that_a_run_started_outlives_it(job, tmp_path, ending, status):
    stubborn = "import os, signal as s; os.setsid(); s.signal(15, s.SIG_IGN); print(os.getpid(), flush=True); s.pause()"
    script = f'({sys.executable} -c "{stubborn}" > ../pid &); until [ -s ../pid ]; do sleep 0.05; done; {ending}'
    assert attempt(job(command=["sh", "-c", script], timeout=2)).status == status
    assert gone(int((tmp_path / "pid").read_text()))


def test_many_callers_share_one_simulation(job, tmp_path):
    made = job(command=["sh", "-c", "echo once >> ../tally; sleep 0.3"])
    with ThreadPoolExecutor() as pool:
        outcomes = [*pool.map(attempt, [made] * 4), attempt(made)]
    assert [outcome.status for outcome in outcomes] == ["ok"] * 5
    assert (tmp_path / "tally").read_text() == "once\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_queue_that_signals_the_simulator_first_causes_no_crash(job, tmp_path, number):
    made = job(command=["sh", "-c", "trap 'exit 1' TERM; sleep 60 & echo $$ $! > ../pids; wait"])
    with ThreadPoolExecutor() as pool:
        future = pool.submit(attempt, made)
        pids = wait_until(
            lambda: (tmp_path / "pids").exists() and list(map(int, (tmp_path / "pids").read_text().split()))
        )
        supervisor = json.loads(RunFolder(made.folder).started.read_text())["pid"]
        # Held still, so that however slow this test is, the simulator fails before the second signal is seen.
        os.kill(supervisor, signal.SIGSTOP)
        os.kill(pids[0], signal.SIGTERM)
        wait_until(RunFolder(made.folder).verdict.exists)
        os.kill(supervisor, number)
        with suppress(ProcessLookupError):
            os.kill(supervisor, signal.SIGCONT)
        assert future.result().status == "lost"
    assert gone(pids[1])


@pytest.mark.parametrize(
    "script",
    [
        "cat /dev/zero > big 2> /dev/null",
        "echo y = 1; cat /dev/zero > big 2> /dev/null; true",
        "echo y = 1; cat /dev/zero > big 2>&-; while [ -e .shoalmap/disk_had_room ]; do sleep 0.1; done; rm big",
    ],
)
def test_a_run_on_a_really_full_disk_is_lost(job, needs, script):
    needs("unshare", root=True)
    made = job(command=["sh", "-c", script], timeout=60, **READ_Y)
    os.mkdir(made.folder)  # noqa: PTH102
    code = f"from shoalmap.adapters.supervision.attempt import *; o = attempt({made!r}); print(o.kind, o.cause)"
    mount = 'mount -t tmpfs -o size=1m none "$0" && exec "$@"'
    said = subprocess.check_output(
        ["unshare", "-m", "sh", "-c", mount, made.folder, sys.executable, "-c", code], text=True
    )
    assert said == "machine the disk is full\n"


@pytest.mark.parametrize("released_format", [False, True])
def test_a_copy_never_signals_the_originals_processes(job, tmp_path, released_format):
    made = job(command=["sh", "-c", "touch ../begun; until [ -e ../go ]; do sleep 0.05; done"])
    copy = RunFolder(tmp_path / "copy")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(attempt, made)
        try:
            wait_until((tmp_path / "begun").exists)
            shutil.copytree(made.folder, copy.path)
            if released_format:
                fields = json.loads(copy.started.read_text())
                copy.started.write_text(json.dumps({name: fields[name] for name in ("host", "pid", "time")}))
            assert attempt(replace(made, folder=str(copy.path))).status == "lost"
        finally:
            (tmp_path / "go").touch()
        assert future.result().status == "ok"


def test_the_environment_of_a_function_applies_from_its_start(function, tmp_path, needs):
    needs("gcc")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/gains.py").write_text("GAIN = 3")
    compiler = ["gcc", "-shared", "-xc", "-", "-o", tmp_path / "lib/libseven.so"]
    subprocess.run(compiler, input=b"int seven() { return 7; }", check=True)
    env = {"LD_LIBRARY_PATH": str(tmp_path / "lib"), "PYTHONPATH": str(tmp_path / "lib"), "PYTHONHASHSEED": "0"}
    body = "import gains\ny = gains.GAIN * ctypes.CDLL('libseven.so').seven()\n"
    body += "return {'y': y, 'r': sys.flags.hash_randomization}"
    assert attempt(function(body, env=env)).outputs == {"y": 21, "r": 0}


def test_no_numerical_library_is_loaded_before_its_threads_are_set(function):
    assert attempt(function("return {'loaded': 'numpy' in sys.modules}")).outputs == {"loaded": 0}


def test_reading_does_not_count_against_the_timeout(job, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import time\nfrom shoalmap import Simulator\n"
        "class Mine(Simulator):\n"
        "    def simulate(self, point, run):\n"
        "        run.stop_clock()\n"
        "        time.sleep(2.5)\n"
    )
    assert attempt(job(adapter="mine:Mine", timeout=2)).status == "ok"
    made = job(command=["true"])
    attempt(made)
    assert RunFolder(made.folder).clock_stopped.exists()


def test_mpi_ranks_get_one_thread_each(job, needs):
    needs("mpirun")
    env = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    command = ["mpirun", "-np", "{{ cores }}", "sh", "-c", "echo y = $OMP_NUM_THREADS"]
    outcome = attempt(job(command=command, cores=3, env=env, read={"y": {"after": "y =", "reduce": "sum"}}))
    assert outcome.outputs == {"y": 3}


@pytest.mark.parametrize(("ending", "status"), [("return {'y': 1}", "ok"), ("raise shoalmap.Crash('no')", "crashed")])
def test_an_exit_handler_that_hangs_is_ended_and_the_outcome_stands(function, tmp_path, ending, status):
    body = "import atexit\natexit.register(os.mkdir, '../late')\natexit.register(time.sleep, 60)\n"
    outcome = attempt(function(body + f"atexit.register(os.mkdir, '../early')\n{ending}", timeout=3))
    assert (outcome.status, outcome.cause) == (status, "" if status == "ok" else "no")
    assert (tmp_path / "early").exists()
    assert not (tmp_path / "late").exists()
