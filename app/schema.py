"""The JSON Schema of the study file, for editors."""

from typing import Any

from shoalmap.acquisitions.strategies import strategy_names
from shoalmap.adapters.openfast.options import Options
from shoalmap.study.spec.study import Study


def study_schema() -> dict[str, Any]:
    schema = Study.model_json_schema()
    schema["properties"]["strategy"]["anyOf"] = [{"enum": strategy_names()}, {"pattern": r"^[\w.]+:[\w.]+$"}]
    openfast = Options.model_json_schema()
    schema["$defs"] |= openfast.pop("$defs")
    schema["$defs"]["SimulatorKeys"] |= {
        "if": {"properties": {"adapter": {"const": "openfast"}}, "required": ["adapter"]},
        "then": {"properties": {"options": openfast}},
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
