"""The JSON Schema of the study file, for editors."""

from typing import Any

from shoalmap.acquisitions.strategies import STRATEGY_NAMES
from shoalmap.study.spec import Study


def study_schema() -> dict[str, Any]:
    schema = Study.model_json_schema()
    schema["properties"]["strategy"]["enum"] = list(STRATEGY_NAMES)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
