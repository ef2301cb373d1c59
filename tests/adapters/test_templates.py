import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalmap import StudyError
from shoalmap.adapters.command.spelling import fixed
from shoalmap.adapters.command.templates import Templates

FLOATS = st.floats(allow_nan=False, min_value=-1e300, max_value=1e300)


@pytest.fixture
def render(tmp_path):
    def call(source):
        (tmp_path / "deck.j2").write_bytes(source)
        return Templates(tmp_path).file("deck.j2", {"x": 0.5})

    return call


@pytest.mark.parametrize(
    ("source", "deck"),
    [
        (b"a\r\n{{ x }}\r\n", b"a\r\n0.5\r\n"),
        (b"a\rb\r\n{{ x }}\n\x0c\n\n", b"a\rb\r\n0.5\n\x0c\n\n"),
        (b"{% if x\r\n  > 0 -%}\r\nyes\r\n{% endif %}", b"yes\r\n"),
        (b"\xef\xbb\xbf{{ x }}", b"0.5"),
        (b"a{# a note\r\n on two lines #}b\n{#- another -#}\nc", b"abc"),
        (b"{% raw %}${#a} {{1, 2}}\r\n{% endraw %}{{ x }}", b"${#a} {{1, 2}}\r\n0.5"),
    ],
)
def test_text_comes_out_as_it_went_in(render, source, deck):
    assert render(source) == deck


@pytest.mark.parametrize(
    "source",
    [b'a {#include "b"\n#{ c #};', b"{# speed {{ x }} #}", b"n=${#a[@]}", b"int a[][2] = {{1, -2.5}};", b"{% of it"],
)
def test_text_that_would_be_swallowed_is_refused_with_the_remedy(render, source):
    with pytest.raises(StudyError, match=r"deck.j2, line \d: .*\{% raw %\}"):
        render(source)


def test_utf16_is_refused(render):
    with pytest.raises(StudyError, match="UTF-8"):
        render("{{ x }}".encode("utf-16"))


@given(FLOATS, st.sampled_from(["x", "x * 1", "'' ~ x", "[x] | join(' ')", "x | string", "[x]", "x | fixed(30)"]))
def test_no_float_is_longer_than_20_characters(tmp_path_factory, x, expression):
    text = Templates(tmp_path_factory.getbasetemp()).word(f"{{{{ {expression} }}}}", {"x": x}).strip("[] ")
    assert len(text) <= 20
    assert float(text) == pytest.approx(x, rel=1e-12, abs=0)
    assert float(text) == x or len(repr(x)) > 20 or "fixed" in expression


@given(FLOATS, st.integers(11, 25))
def test_a_fixed_field_is_full_and_reads_back(value, width):
    text = fixed(value, width)
    assert len(text) == width
    assert "." in text
    assert float(text) == pytest.approx(value, rel=10.0 ** (8 - min(width, 20)), abs=1e-320)


def test_a_field_that_is_too_narrow_is_refused():
    assert fixed(12, 5) == "   12"
    with pytest.raises(ValueError, match="does not fit"):
        fixed(123456, 5)
