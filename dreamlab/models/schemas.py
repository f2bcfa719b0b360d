"""A reply's JSON schema, and the form of it that a provider takes."""

from typing import Any, Literal

# bounded  Local servers enforce maxLength and maxItems, which stops a small model from looping.
# plain    Anthropic refuses both, and Gemini nested maxItems, so they become descriptions.
# strict   As plain, and every field is required or null: OpenAI enforces no other schema.
# object   DeepSeek refuses every schema, but can be asked for some JSON object.
SchemaStyle = Literal["bounded", "plain", "strict", "object"]

TEXT = {"type": "string"}
NUMBER = {"type": "integer"}

_UNITS = {"maxLength": "characters", "maxItems": "items"}
# The grammars of llama.cpp, and so of Ollama, fail to compile just short of 2,000 repetitions.
_LONGEST_BOUND = 1900


def styled(schema: dict[str, Any], style: SchemaStyle) -> dict[str, Any]:
    result = dict(schema)
    for keyword, unit in _UNITS.items():
        if keyword in schema and (style != "bounded" or schema[keyword] > _LONGEST_BOUND):
            result["description"] = f"At most {result.pop(keyword)} {unit}."
    if "items" in schema:
        result["items"] = styled(schema["items"], style)
    if "properties" in schema:
        fields = {name: styled(field, style) for name, field in schema["properties"].items()}
        if style == "strict":
            for name in fields.keys() - schema.get("required", ()):
                fields[name] = {"anyOf": [fields[name], {"type": "null"}]}
            result |= {"required": list(fields), "additionalProperties": False}
        result["properties"] = fields
    return result


def record(required: list[str] | None = None, **properties: dict[str, Any]) -> dict[str, Any]:
    """An object, with all its properties required unless some are named."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
        "additionalProperties": False,
    }


def array(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def choice(*options: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}
