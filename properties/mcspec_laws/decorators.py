"""The two decorators that the laws use beside Hypothesis's `@given`."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, TypeAlias

from hypothesis import HealthCheck, example, settings

Decorator: TypeAlias = Callable[[Any], Any]


def law(id: str, cites: tuple[str, ...], role: str = "reference", only_if: str = "") -> Decorator:
    """Mark a test as a law of the specification. Its docstring is the law's statement.

    `role` is the function of the subject that it tests. A law with no role is about the reference alone. `only_if`
    names a property that the subject must have. Write the arguments as literals: index.py reads them from the source.
    """

    def decorate(test: Any) -> Any:
        test.law_id = id
        # Exact arithmetic on long lists is slow, and the `subject` fixture holds no state.
        return settings(
            deadline=None, suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture]
        )(test)

    return decorate


def examples(**values: Iterable[Any]) -> Decorator:
    """One `@example` for each combination of the values. Hypothesis always tries these, before any that it draws."""

    def decorate(test: Any) -> Any:
        for combination in reversed(list(product(*values.values()))):
            test = example(**dict(zip(values, combination, strict=True)))(test)
        return test

    return decorate
