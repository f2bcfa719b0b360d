"""Amounts of calls, tokens and dollars."""

from collections.abc import Iterable

from msgspec import Struct

from dreamlab.records import ModelCall


class Amount(Struct, frozen=True):
    calls: float = 0
    tokens: float = 0
    cost: float = 0

    @classmethod
    def of(cls, calls: Iterable[ModelCall]) -> "Amount":
        each = (Amount(1, c.input_tokens + c.output_tokens, c.cost or 0) for c in calls)
        return sum(each, Amount())

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.calls + other.calls, self.tokens + other.tokens, self.cost + other.cost)

    def __mul__(self, factor: float) -> "Amount":
        return Amount(self.calls * factor, self.tokens * factor, self.cost * factor)

    def over(self, limit: "Amount") -> str | None:
        """The name of the first figure that passes its limit."""
        return next(
            (k for k in self.__struct_fields__ if getattr(self, k) > getattr(limit, k)), None
        )
