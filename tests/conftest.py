import gc
import os
import shutil
import subprocess

import pytest
from hypothesis import settings

from benchmarks.tally import SHOALMAP, TallyStudy
from shoalmap.acquisitions.threads import one_thread
from shoalmap.flows.prefect import NO_TELEMETRY

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)

SLOWEST_FIRST = ("test_docs.py", "flows", "app", "acquisitions")


def pytest_collection_modifyitems(config, items):
    """Workers take whole files in this order, so that none is left with a slow one at the end."""
    places = {config.rootpath / "tests" / name: place for place, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: min(places.get(path, len(places)) for path in (item.path, *item.path.parents)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every outside program, so a skip there would hide a test."""
    report = yield
    if report.skipped and os.environ.get("SHOALMAP_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped, which is not allowed here: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_prefect(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        for name, value in {**NO_TELEMETRY, "PREFECT_HOME": str(tmp_path_factory.mktemp("prefect"))}.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Tests run side by side, and idle BLAS threads spin."""
    with one_thread():
        yield


@pytest.fixture(scope="session")
def needs():
    def check(*programs, root=False):
        if missing := [program for program in programs if not shutil.which(program)]:
            pytest.skip(f"{', '.join(missing)} is not installed")
        if root and os.geteuid() != 0:
            pytest.skip("this test must run as root")

    return check


@pytest.fixture
def cli(tmp_path):
    """Run the command line to its end, and check its exit status."""

    def call(*words, expect=0, **options):
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 400} | options
        done = subprocess.run([*SHOALMAP, *map(str, words)], **options)
        assert done.returncode == expect, done.stderr
        assert "Traceback" not in done.stderr.partition("log ends:")[0]
        return done

    return call


class DrivenStudy(TallyStudy):
    def start(self, *words, command="run"):
        """The command in the background, leading a process group as it would at a terminal."""
        with (self.tally / "said").open("w") as said:
            argv = [*SHOALMAP, command, str(self.path), *words]
            return subprocess.Popen(argv, env=self.env, stdout=said, stderr=said, start_new_session=True)

    def said(self):
        return (self.tally / "said").read_text()

    def hold(self):
        (self.tally / "hold").touch()

    def release(self):
        (self.tally / "hold").unlink()

    def run(self, **options):
        import shoalmap

        return shoalmap.run(self.path, untracked=True, **options)

    def load(self):
        import shoalmap

        return shoalmap.load(self.path)

    def assert_exact(self, runs):
        """The ledger holds just the simulations that finished, each of which finished once, with its true label."""
        finished = [run for run in self.load().runs if run.outcome.is_result]
        assert len(finished) == runs
        assert self.seeds("finished") == {run.seed: 1 for run in finished}
        for run in finished:
            expected = ("crashed", {}) if run.point["x"] >= 0.7 else ("ok", {"y": run.point["x"]})
            assert (run.outcome.status, run.outcome.outputs) == expected


@pytest.fixture
def tally_study(tmp_path):
    made = []

    def make(*arguments, **keys):
        made.append(DrivenStudy(tmp_path / f"case {len(made)}", *arguments, **keys))
        return made[-1]

    yield make
    for study in made:
        study.kill_all()
