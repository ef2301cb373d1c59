"""The share of many slots that is busy under continuous dispatch, and what the driver and the rest cost meanwhile.

python -m benchmarks.many_slots [--slots 1000] [--seconds 120] [--turns 4] [--strategy NAME]

Each run sleeps for a time that is spread evenly within 50% of --seconds. It crashes outside a disc, so that the models
have work to do. The budget fills each slot --turns times. The share counts from the first start until the last.
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import yaml

import shoalmap
from benchmarks.tally import SHOALMAP

_SOLVER = 'sleep "$1"; echo "z = $2"; exit "$3"'
_CRASHES = "{{ 1 if (x - 0.4) ** 2 + (y - 0.5) ** 2 > 0.2 else 0 }}"
_LEAST_FREE_BYTES = 3 << 30


def write_study(folder: Path, slots: int, seconds: float, turns: int, strategy: str | None) -> Path:
    duration = f"{{{{ {seconds} * (0.5 + seed % 1000 / 1000) }}}}"
    keys = {
        "inputs": {name: {"low": 0, "high": 1} for name in "xy"},
        "simulator": {
            "command": ["sh", "-c", _SOLVER, "sh", duration, "{{ x + y * y }}", _CRASHES],
            "read": {"z": {"after": "z ="}},
        },
        "limits": {"z": {"max": 0.9}},
        "budget": slots * turns,
        "strategy": strategy,
        "dispatch": "continuous",
        "cluster": {"workers": slots},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(keys))
    return folder / "study.yaml"


def measure(study: Path, slots: int) -> None:
    free, samples = psutil.virtual_memory().available, []
    psutil.cpu_percent()
    with psutil.Popen([*SHOALMAP, "run", study, "--untracked"], stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with suppress(psutil.Error):
                left, own = psutil.virtual_memory().available, driver.memory_info().rss
                samples.append((time.time(), sum(driver.cpu_times()[:2]), own, free - left, psutil.cpu_percent()))
                if left < _LEAST_FREE_BYTES:
                    driver.terminate()
                    raise SystemExit("This machine has too little memory for so many slots.")
            time.sleep(1)
    runs = shoalmap.load(study).runs
    starts, ends = np.array([(run.outcome.started, run.outcome.ended) for run in runs]).T
    first, last = starts.min(), starts.max()
    times, cpu, own, used, machine = np.array(samples).T
    during = (times >= first) & (times <= last)
    busy = (np.minimum(ends, last) - starts).sum() / (slots * (last - first))
    print(f"{len(runs)} runs; {last - first:.0f} s from the first start to the last")
    print(f"slots busy: {busy:.1%}; first all filled after {np.sort(starts)[slots - 1] - first:.0f} s")
    print(f"driver: {np.ptp(cpu[during]) / (last - first):.0%} of a core, at most {own[during].max() / 1e9:.2f} GB")
    print(f"machine: {machine[during].mean():.0f}% of its cores, at most {used.max() / 1e9:.1f} GB more than before")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"slots": 1000, "seconds": 120, "turns": 4}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--strategy")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(write_study(Path(scratch), **vars(arguments)), arguments.slots)
