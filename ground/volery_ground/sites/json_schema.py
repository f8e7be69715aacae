"""The JSON Schema of a mission as it is typed, for editors."""

from typing import Any

from volery.mission import Mission
from volery.survey.expansion import FenceKeys, OnEarth, RouteKeys
from volery.survey.placing import CloudKeys


def _either(schema: dict[str, Any], *others: dict[str, Any]) -> None:
    own = {key: schema.pop(key) for key in list(schema) if key not in ("description", "title", "default")}
    schema["anyOf"] = [own, *others]


def _allow_latitudes(schema: Any) -> None:
    for inner in list(schema.values()) if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        _allow_latitudes(inner)
    if isinstance(schema, dict) and "prefixItems" in schema:
        _either(schema, {"$ref": "#/$defs/OnEarth"})


def mission_schema() -> dict[str, Any]:
    schema = Mission.model_json_schema()
    kinds, site = schema["$defs"], schema["$defs"]["Site"]["properties"]
    _allow_latitudes(kinds)
    kinds |= {kind.__name__: kind.model_json_schema() for kind in (OnEarth, CloudKeys, FenceKeys, RouteKeys)}
    _either(site["obstacles"]["items"], {"$ref": "#/$defs/CloudKeys"})
    _either(site["fences"]["items"], {"$ref": "#/$defs/FenceKeys"})
    _either(schema["properties"]["drones"], {"type": "string", "description": "A CSV file."})
    for name in ("obstacles", "fences"):  # a list that is all comments
        _either(site[name], {"type": "null"})
    for owner, given in (("Drone", "start"), ("Formation", "goal")):
        kinds[owner]["properties"]["plan"] = {"anyOf": [{"type": "string"}, {"$ref": "#/$defs/RouteKeys"}]}
        kinds[owner]["required"].remove(given)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
