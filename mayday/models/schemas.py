"""Tool schemas as every provider takes them: short, flat, and with no pattern."""

from typing import Any

from pydantic import BaseModel

from mayday.rules.value import Value

DEEPEST = 5
_TYPES = ("string", "integer", "number", "boolean", "array", "object")


class ToolSpec(Value):
    name: str
    description: str
    parameters: dict[str, Any]

    @property
    def wire(self) -> dict[str, Any]:
        return {"type": "function", "function": self.model_dump()}


def _plain(node: Any, root: dict[str, Any], depth: int) -> dict[str, Any]:
    if not isinstance(node, dict) or depth > DEEPEST:
        return {"type": "string"}
    told = (
        {"description": " ".join(node["description"].split())[:200]} if isinstance(node.get("description"), str) else {}
    )
    if isinstance(node.get("$ref"), str):
        shared = root.get("$defs") or root.get("definitions")
        found = shared.get(node["$ref"].rpartition("/")[2]) if isinstance(shared, dict) else None
        return _plain(found, root, depth + 1) | told
    if isinstance(options := node.get("anyOf") or node.get("oneOf") or node.get("allOf"), list):
        return _plain(next((each for each in options if each != {"type": "null"}), None), root, depth + 1) | told
    named = node.get("type") if isinstance(node.get("type"), list) else [node.get("type")]
    kind = next((each for each in named or () if each in _TYPES), "object" if "properties" in node else "string")
    plain: dict[str, Any] = {"type": kind} | told
    if isinstance(node.get("enum"), list):
        plain["enum"] = node["enum"][:20]
    if kind == "array":
        plain["items"] = _plain(node.get("items"), root, depth + 1)
    if kind == "object":
        fields = node["properties"] if isinstance(node.get("properties"), dict) else {}
        plain["properties"] = {name: _plain(each, root, depth + 1) for name, each in list(fields.items())[:20]}
        required = node["required"] if isinstance(node.get("required"), list) else []
        if required := [name for name in plain["properties"] if name in required]:
            plain["required"] = required
    return plain


def spec(name: str, description: str, schema: dict[str, Any], without: str | None = None) -> ToolSpec:
    """`without` is an argument that Mayday fills in."""
    fields = {key: each for key, each in (schema.get("properties") or {}).items() if key != without}
    parameters = _plain({"properties": fields, "required": schema.get("required")}, schema, 0)
    return ToolSpec(name=name, description=" ".join(description.split())[:300], parameters=parameters)


def spec_of(name: str, arguments: type[BaseModel]) -> ToolSpec:
    schema = arguments.model_json_schema()
    return spec(name, schema.get("description", "Gives your answer."), schema)
