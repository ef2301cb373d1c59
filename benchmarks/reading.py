"""Time `read` rules on large files, each in a process of its own: python benchmarks/reading.py"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MB = 10**6


def write_table(path: Path, between: str, page: int | None = None) -> None:
    header = between.join(["t", "a", "b", "c", "stress"]) + "\n"
    row = between.join(["{}", "0.123456", "-2.34567E-01", "0.345678", "{:.6f}\n"])
    with path.open("w") as file:
        file.write(header)
        for at in range(2_100_000):
            file.write(row.format(at, at / 1e6))
            if page and at % page == page - 1:
                file.write(f"\f\n{header}{'-' * 40}\n")


def write_touching(path: Path) -> None:
    with path.open("w") as file:
        file.write("t a b c stress\n")
        for at in range(2_100_000):
            file.write(f"{at:7}-1.234E-01-2.345E-01-3.456E-01{at / 1e6:10.6f}\n")


def write_ragged(path: Path) -> None:
    with path.open("w") as file:
        file.write("t,stress,a,b,c,d,e\n")
        for at in range(2_100_000):
            file.write(f"{at},{at / 1e6:.6f}" + ",0.1234567" * (5 if at % 8 < 4 else 1) + "\n")


def write_log(path: Path) -> None:
    step = "Time = 0.5\nSolving for Ux, Initial residual = 1.2e-05, Final residual = 3.4e-09, No Iterations 3\n"
    with path.open("w") as file:
        for _ in range(1000):
            file.write(step * (MB // len(step) + 1))
        file.write("node stress\n1 5.0\n2 7.5\npeak stress = 7.5\nEnd\n")


CASES = {
    "100 MB of commas": (
        lambda path: write_table(path, ","),
        [
            ({"column": "stress", "reduce": "max"}, 2.099999),
            ({"column": "stress"}, 2.099999),
            ({"column": 5, "reduce": "std", "window": {"from": 2_099_998}}, 5e-7),
            ({"column": "stress", "reduce": "rms"}, 1.212435),
        ],
    ),
    "100 MB of spaces": (lambda path: write_table(path, " "), [({"column": "stress", "reduce": "max"}, 2.099999)]),
    "100 MB in pages of 55 rows": (
        lambda path: write_table(path, " ", 55),
        [({"column": "stress", "reduce": "max"}, 2.099999)],
    ),
    "100 MB of fields that touch": (write_touching, [({"column": "stress", "reduce": "max"}, 2.099999)]),
    "100 MB of rows of two lengths": (write_ragged, [({"column": "stress", "reduce": "max"}, 2.099999)]),
    "1 GB log": (
        write_log,
        [({"after": "peak stress ="}, 7.5), ({"regex": r"peak stress = (\S+)"}, 7.5), ({"column": "stress"}, 7.5)],
    ),
}


def measure(folder: str, rule: str) -> None:
    """Print the value, with the processor time and the peak memory of this whole process."""
    from shoalmap.adapters.command.reading import read_outputs
    from shoalmap.study.spec.reading import ReadRule

    value = read_outputs({"y": ReadRule(**json.loads(rule))}, Path(folder))["y"]
    print(json.dumps([value, time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / MB]))


def main() -> None:
    print("| File | Rule | Seconds | MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, rules) in CASES.items():
            write(Path(folder) / "run.log")
            for rule, wanted in rules:
                said = subprocess.check_output([sys.executable, __file__, folder, json.dumps(rule)])
                value, seconds, memory = json.loads(said)
                assert abs(value / wanted - 1) < 1e-5, (rule, value)
                print(f"| {name} | `{json.dumps(rule)}` | {seconds:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
