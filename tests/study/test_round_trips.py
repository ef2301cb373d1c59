"""Write seeded numbers and tables in each shape that solvers use, and read the same values back."""

import math
import random
import re
from decimal import Decimal
from statistics import fmean, pstdev

import pytest

from shoalmap.adapters.command.reading import read_outputs
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.tables import text as text_files
from shoalmap.study.tables.cells import Notation
from shoalmap.study.tables.sheets import open_sheet

NAMES = ["Cd", "lift", "T1", "p_max", "v(out)", "Temp", "E_pair", "rms[Rho]", "GenPwr"]
REDUCTIONS = {
    "last": lambda values: values[-1],
    "first": lambda values: values[0],
    "min": min,
    "max": max,
    "absmax": lambda values: max(map(abs, values)),
    "mean": fmean,
    "sum": math.fsum,
    "rms": lambda values: math.sqrt(fmean(value**2 for value in values)),
    "std": pstdev,
}


def lines(rows, between=" ", start="", end=""):
    return "".join(start + between.join(row) + end + "\n" for row in rows)


def padded(rows, between=""):
    return lines([[cell.rjust(16) for cell in row] for row in rows], between)


def quoted(names):
    return [f'"{name}"' for name in names]


def pages(rows, size):
    return [rows[at : at + size] for at in range(0, len(rows), size)]


def grace(names, rows):
    legends = "".join(f'@ s{at} legend "{name}"\n' for at, name in enumerate(names[1:]))
    return f'# {names[-1]}\n@ title "{names[-1]}"\n@ xaxis label "Time (ps)"\n{legends}{padded(rows)}'


def ruled(names, rows):
    rule = "+" + "-" * 40 + "+\n"
    return rule + lines([names], " | ", "| ", " |") + rule + lines(rows, " | ", "| ", " |") + rule


def in_a_log(names, rows):
    pieces = [lines([names]) + padded(page) + "Loop time of 0.25 on 4 procs\n\n" for page in pages(rows, 37)]
    return (
        f"Solver 3.1\nprint {names[-1]} every 10\n" + "".join(f"Memory = 3 MB\n{piece}" for piece in pieces) + "Done\n"
    )


def with_messages(names, rows):
    return padded([names]) + "reversed flow in 12 faces\n".join(map(padded, pages(rows, 23)))


def with_commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


SHAPES = {
    "commas": lambda names, rows: lines([names, *rows], ","),
    "quoted": lambda names, rows: lines([quoted(names), *map(quoted, rows)], ", "),
    "trailing commas": lambda names, rows: "A title,,\n" + lines([names, *rows], ",", end=","),
    "semicolons": lambda names, rows: lines([names, *with_commas(rows)], ";"),
    "tabs and units": lambda names, rows: "Made today\n\n" + lines([names, ["(s)"] * len(names), *rows], "\t"),
    "spaces": lambda names, rows: lines([names, *rows]),
    "decimal commas": lambda names, rows: padded([names, *with_commas(rows)]),
    "comment": lambda names, rows: f"# {names[-1]} history\n#\n# " + lines([names], "  \t") + lines(rows, "\t"),
    "percent": lambda names, rows: "%" + padded([names, *rows])[1:],
    "dashes": lambda names, rows: " Re = 1.0 e 6\n\n" + padded([names, ["-----"] * len(names), *rows]),
    "vectors": lambda names, rows: "# " + "".join(f"{row[0]}\t({' '.join(row[1:])})\n" for row in [names, *rows]),
    "report": lambda names, rows: '"rfile"\n' + lines([quoted(names)], start="(", end=")") + lines(rows),
    "grace": grace,
    "tecplot": lambda names, rows: "VARIABLES = " + "\n".join(quoted(names)) + '\nZONE T="a"\n' + padded(rows),
    "ruled": ruled,
    "pages": lambda names, rows: "\f\n".join(
        lines([names], "   ") + "-" * 40 + "\n" + lines(page, "\t", end="\t") for page in pages(rows, 50)
    ),
    "log": in_a_log,
    "messages": with_messages,
}
IMPORTED = [shape for shape in SHAPES if shape not in ("grace", "log", "messages", "tabs and units")]


def table(generator):
    names = ["Time", *generator.sample(NAMES, generator.randint(2, 6))]
    spellings = [generator.choice(["{:.6e}", "{:.4f}", "{:.7g}", "{:.5E}"]) for _ in names[1:]]
    rows = [
        [f"{at / 4:.2f}", *(one.format(generator.gauss(0, 10 ** generator.uniform(-4, 4))) for one in spellings)]
        for at in range(generator.choice([1, 2, 3, 40, 300]))
    ]
    return names, rows


@pytest.mark.parametrize("shape", SHAPES)
def test_a_rule_reads_back_each_shape_of_table(tmp_path, monkeypatch, shape):
    monkeypatch.setattr(text_files, "_STRETCH", 1500)
    for seed in range(40):
        generator = random.Random(f"{shape} {seed}")
        monkeypatch.setattr(text_files, "WHOLE", generator.choice([3000, 1 << 20]))
        names, rows = table(generator)
        text = generator.choice(["", "\ufeff"]) + SHAPES[shape](names, rows)
        (tmp_path / "out").write_text(text, newline=generator.choice(["\n", "\r\n"]))
        at, reduce = generator.randrange(1, len(names)), generator.choice(list(REDUCTIONS))
        start = generator.choice([None, float(generator.choice(rows)[0])])
        column, window = generator.choice([names[at], at + 1]), None if start is None else {"from": start}
        rule = ReadRule(file="out", column=column, reduce=reduce, window=window)
        wanted = REDUCTIONS[reduce]([float(row[at]) for row in rows if float(row[0]) >= (start or 0)])
        assert read_outputs({"y": rule}, tmp_path)["y"] == pytest.approx(wanted, rel=1e-12), (seed, rule)


@pytest.mark.parametrize("shape", IMPORTED)
def test_an_import_reads_back_each_shape_of_table(tmp_path, shape):
    for seed in range(8):
        names, rows = table(random.Random(f"{shape} {seed}"))
        (tmp_path / "runs").write_text(SHAPES[shape](names, rows))
        with open_sheet(tmp_path / "runs", names[1:]) as sheet:
            at = [heading.text for heading in sheet.headings].index(names[-1])
            cells = [cells[at] for _, cells in sheet.rows]
        notation = Notation(frozenset("," if "," in "".join(cells) else "."))
        assert list(map(notation.read, cells)) == [float(row[-1]) for row in rows], seed


def test_titled_blocks_read_back(tmp_path):
    for seed in range(60):
        generator = random.Random(seed)
        count = generator.choice([1, 2, 80])
        steps = [[float(f"{generator.gauss(0, 1):.6E}") for _ in range(count)] for _ in range(generator.randint(1, 4))]
        text = "".join(
            f"\n {title} for set ALL and time {time}.0\n\n"
            + "".join(f"{node:8} 1.000000E+00{value * factor:13.6E}\n" for node, value in enumerate(step, 1))
            for time, step in enumerate(steps)
            for title, factor in (("displacements", 1), ("forces", 1e6))
        )
        (tmp_path / "out").write_text(re.sub(r"(\d)(\d\.\d{6}E)", r"\1 \2", text))
        for block, values in (
            ("last", steps[-1]),
            ("first", steps[0]),
            ("all", [value for step in steps for value in step]),
        ):
            rule = ReadRule(file="out", after="displacements", column=3, block=block, reduce="absmax")
            assert read_outputs({"y": rule}, tmp_path) == {"y": max(map(abs, values))}, seed


def spellings(digits, power):
    """Ways to write `digits` times ten to the `power`, each with the keys that it needs."""
    plain = f"{Decimal(digits).scaleb(power):,f}"
    for form in ("{}e{}", "{}D{:+03}", "{} e {}", "{} E{:+}", "{}{:+04}", "{} x 10^{}", "{}E{} MPa"):
        yield form.format(digits, power), {}
    yield plain, {"decimal": "."}
    yield plain.translate(str.maketrans(".,", ",.")), {"decimal": ","}
    yield plain.replace(",", "'"), {}
    yield digits + {-12: "p", -9: "n", -6: "u", -3: "m", 0: "", 3: "K", 6: "meg", 9: "g"}[power], {"suffix": "spice"}
    yield f"{digits} {dict(zip(range(-12, 10, 3), [*'pnµm', '', *'kMG'], strict=True))[power]}Hz", {"suffix": "si"}


def test_each_spelling_of_a_number_reads_back(tmp_path):
    generator = random.Random(0)
    for _ in range(60):
        digits, power = f"{generator.uniform(-999, 999):.{generator.randint(1, 6)}f}", generator.randrange(-12, 10, 3)
        seconds = generator.randrange(100_000)
        hours, minutes = divmod(seconds // 60, 60)
        times = [f"{hours}:{minutes:02}:{seconds % 60:02}", f"{hours}h {minutes}m {seconds % 60}s"]
        cases = [(text, keys, float(f"{digits}e{power}")) for text, keys in spellings(digits, power)]
        for text, keys, value in [*cases, *((time, {}, seconds) for time in times)]:
            (tmp_path / "run.log").write_text(f"x = 1   y = {text}   z = 2\n")
            rules = {"label": ReadRule(after="y =", **keys), "regex": ReadRule(regex=r"y = (\S+)", **keys)}
            assert read_outputs(rules, tmp_path) == {"label": value, "regex": value}, text
