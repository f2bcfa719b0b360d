"""A reply's JSON schema, in the form that a provider takes."""

from typing import Any, Literal

# bounded  Local servers enforce maxLength and maxItems, which stops a small model from looping.
# plain    Anthropic refuses both, and Gemini nested maxItems, so they become descriptions.
# strict   As plain, and every field is required or null: OpenAI enforces no other schema.
# object   DeepSeek refuses every schema, but can be asked for some JSON object.
SchemaStyle = Literal["bounded", "plain", "strict", "object"]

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
            for name in fields.keys() - schema["required"]:
                fields[name] = {"anyOf": [fields[name], {"type": "null"}]}
            result["required"] = list(fields)
        result["properties"] = fields
    return result
