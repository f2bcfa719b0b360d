"""SQL for `column in (...)` over a long list, which is fastest as one parameter of JSON."""

TEXTS = """select unnest(from_json(?, '["text"]'))"""
NUMBERS = """select unnest(from_json(?, '["bigint"]'))"""
