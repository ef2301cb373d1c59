"""What every section of the study file shares: known keys only, and errors in the user's terms."""

import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from shoalmap.study.errors import StudyError, suggest


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])]


def _folded(word: object) -> object:
    return word.strip().lower() if isinstance(word, str) else word


ANY_CASE = BeforeValidator(_folded)


class Section(BaseModel):
    """A mapping in the study file. Its keys may be in any letter case, and an empty one takes its default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        keys: dict[object, object] = {}
        for key, value in given.items():
            if value is None and str(key)[:1].isdigit():
                raise ValueError(f"found ',{key}' after a number. Write numbers with a decimal point and no commas.")
            if _folded(key) not in known:
                raise ValueError(f"unknown key '{key}'. {cls._place_of(key) or suggest(key, known)}")
            if _folded(key) in keys:
                raise ValueError(f"the key '{key}' is repeated. Keep one.")
            keys[_folded(key)] = value
        return {key: value for key, value in keys.items() if value is not None}

    @classmethod
    def _place_of(cls, key: object) -> str | None:
        """The mend for a key of one of this section's own sections."""
        for name, field in cls.model_fields.items():
            for kind in (field.annotation, *get_args(field.annotation)):
                if _folded(key) in getattr(kind, "model_fields", ()) and get_origin(field.annotation) is not dict:
                    return f"It belongs under {name}, so indent it there."
        return None

    @classmethod
    def parse(cls, given: object, source: str) -> Self:
        """Validate `given`, or raise a `StudyError` that names `source` and each key at fault."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = dict.fromkeys(f"{source}: {_explain(fault)}" for fault in error.errors())
            raise StudyError("\n".join(faults)) from None


_EXAMPLES: dict[object, str] = {
    "tolerance": "{sd: 0.01}",
    "inputs": "x: {low: 0, high: 1}, x: {choices: [a, b]} or x: {value: 3}",
    "limits": "stress: {max: 240e6}",
    "plausible": "speed: {min: 0, max: 20}",
    "templates": "{deck.inp: deck.inp.j2}",
    "read": 'stress: {after: "stress ="}',
    "cluster": "{workers: 4}",
}


_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxstring = 2, 80


def _explain(fault: ErrorDetails) -> str:
    key = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "value_error":
        text = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        text = "this key is missing. Add it."
    elif fault["type"] in ("model_type", "dict_type"):
        example = next((_EXAMPLES[part] for part in reversed(fault["loc"]) if part in _EXAMPLES), "{key: value}")
        text = f"found {_BRIEF.repr(fault['input'])}. Write keys with values here, as in {example}."
    elif fault["type"] == "float_parsing":
        text = f"found {_BRIEF.repr(fault['input'])}. It should be a valid number, such as 0.05 or 2.4e8, with no unit."
    else:
        text = f"found {_BRIEF.repr(fault['input'])}. {fault['msg'].replace('Input should', 'It should')}."
    return f"{key}: {text}" if key else text
