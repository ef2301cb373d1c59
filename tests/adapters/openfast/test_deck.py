import pytest

from shoalmap.adapters.openfast.deck import Deck
from shoalmap.adapters.openfast.input_file import InputFile
from shoalmap.study.errors import StudyError

FILES = {
    "cases/one/main.fst": """--- OpenFAST ---
0.01 DT - step
1.2 AirDens - density
1 CompElast - switch
2 CompAero - switch
0 CompSub - switch
1 CompHydro - switch
"..\\..\\common\\elasto.dat" EDFile - file
"{root}/elsewhere/aero.dat" AeroFile - file
"sub.dat" SubFile - file
hydro.dat HydroFile - file
""",
    "cases/one/sub.dat": "3 Nmodes - modes\n",
    "cases/one/hydro.dat": '"data/hull" PotFile - root\n',
    "cases/one/data/hull.1": "1 2 3\n",
    "cases/one/data/hull.hst": "4 5 6\n",
    "common/elasto.dat": """"default" DT - step
-2.5 PreCone(1) - cone
-2.5 PreCone(2) - cone
"blade.dat" BldFile(1) - file
"blade.dat" BldFile(2) - file
""",
    "common/blade.dat": "1 AdjBlMs - factor\n",
    "common/heavy.dat": "2 AdjBlMs - factor\n",
    "elsewhere/aero.dat": '1.1 AirDens - density\n"a b/foil.dat" AFNames - files\n"blade.dat"\n',
    "elsewhere/a b/foil.dat": '@"shape.txt" NumCoords ! count\n4 alpha0 ! angle\n',
    "elsewhere/a b/shape.txt": "0 0\n",
    "elsewhere/blade.dat": "5 alpha0 ! angle\n",
    "wind.inp": "1 RandSeed1 - seed\n",
}


@pytest.fixture
def deck(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.format(root=tmp_path), newline="\r\n")

    def load(settings):
        loaded = Deck(tmp_path / "cases/one/main.fst", tmp_path / "wind.inp", settings, tmp_path)
        loaded.check_settings(("yaw",))
        return loaded

    return load


def test_the_copy_stands_alone_and_the_original_is_untouched(deck, tmp_path):
    before = {name: (tmp_path / name).read_bytes() for name in FILES}
    original = deck({"precone": 0.0, "DT": 0.02, "AeroDyn.AirDens": 1.3, "alpha0": -1})
    original.write(tmp_path / "copy")
    assert {name: (tmp_path / name).read_bytes() for name in FILES} == before
    assert set(original.sources()) == {tmp_path / name for name in FILES if not name.endswith(("sub.dat", "heavy.dat"))}

    copy = Deck(tmp_path / "copy/model.fst", tmp_path / "copy/wind.inp", {}, tmp_path)
    assert sorted(copy.sources()) == sorted((tmp_path / "copy").iterdir())
    assert len(copy.sources()) == len(original.sources())
    assert [entry.value for entry in copy.structure.find("PreCone")] == ["0", "0"]
    assert (copy.main.number("DT"), copy.structure.word("DT")) == (0.02, "default")
    assert (copy.main.number("AirDens"), copy.module("AeroDyn").number("AirDens")) == (1.2, 1.3)
    assert [file.number("alpha0") for file in copy.files if file.module == "AFNames"] == [-1, -1]
    assert copy.named_by(copy.structure, "BldFile").path.read_bytes() == before["common/blade.dat"]


def test_settings_decide_which_files_are_followed(deck):
    changed = deck({"CompSub": 1, "sub.dat.Nmodes": 5, "BldFile(2)": "common/heavy.dat"})
    assert changed.module("SubDyn").number("Nmodes") == 5
    assert changed.named_by(changed.structure, "BldFile(2)").number("AdjBlMs") == 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"AdjBlMass": 1}, "Did you mean 'AdjBlMs'"),
        ({"Nmodes": 1}, "switched on"),
        ({"AirDens": 1}, "OpenFAST.AirDens or AeroDyn.AirDens"),
        ({"PreCone": 1, "PreCone(2)": 2}, "twice"),
        ({"AeroFile": "nowhere.dat"}, 'AeroFile is "nowhere.dat", which was not found'),
        ({"CompAero": "yes"}, "must be a number"),
    ],
)
def test_refusals(deck, settings, words):
    with pytest.raises(StudyError, match=words):
        deck(settings)


@pytest.mark.parametrize(
    ("line", "name", "words"),
    [
        ("  1,   9, 19   BlOutNd  - nodes", "BlOutNd", ["1", "9", "19"]),
        ("-2.1e-02\t1.D0  ! PC_GS_KP\t\t- gains", "PC_GS_KP", ["-2.1e-02", "1.D0"]),
        ("RANLUX RandSeed2 - generator", "RandSeed2", ["RANLUX"]),
        ('"a b.dat"  "c.dat" BStCfiles - files', "BStCfiles", ["a b.dat", "c.dat"]),
        ("5 NX \N{EN DASH} nodes", "NX", ["5"]),
        ("0.001 dtM", "dtM", ["0.001"]),
        ("F TwrAero - flag", "TwrAero", ["F"]),
    ],
)
def test_ways_to_write_an_entry(tmp_path, line, name, words):
    (tmp_path / "file").write_text(line)
    assert InputFile(tmp_path / "file", "Any").require(name)[0].words == words


def test_all_else_in_a_file_is_kept_byte_for_byte(tmp_path):
    text = b'T\xeatle\r\n--- OUTPUTS ---\r\nTrue SumPrint - \xb0\r\n OutList - next\r\n"A, B" ends\r\nEND\r\n'
    (tmp_path / "file").write_bytes(text)
    file = InputFile(tmp_path / "file", "Any")
    file.set("SumPrint", False)
    file.add_channel("b")
    file.add_channel("C")
    file.write(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == text.replace(b"True", b"False").replace(b'"A', b'C\n"A')
