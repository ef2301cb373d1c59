import pytest

from shoalmap.adapters.simulator import find_program
from shoalmap.study.errors import StudyError
from shoalmap.study.spec.study import Study


@pytest.mark.parametrize(
    ("key", "mend"),
    [("timeout", "It belongs under simulator"), ("Workers", "It belongs under cluster"), ("low", "Use one of")],
)
def test_a_key_that_is_not_indented(key, mend):
    with pytest.raises(StudyError, match=mend):
        Study.parse({"inputs": {"x": {"low": 0, "high": 1}}, key: 1}, "study.yaml")


def test_a_command_without_commas():
    with pytest.raises(StudyError, match=r"Put commas between its words: \[sh, solver.sh\]"):
        find_program("sh solver.sh")
