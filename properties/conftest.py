"""Under pytest, the subject of every law is the reference."""

import pytest
from hypothesis import settings

from mcspec_laws.index import laws
from mcspec_laws.subject import reference_for

settings.register_profile("thorough", max_examples=2000)


@pytest.fixture
def subject(request):
    return reference_for(next(law for law in laws() if law.id == request.function.law_id))


def pytest_itemcollected(item):
    """Let `-k` select a law by its id."""
    if id := getattr(getattr(item, "function", None), "law_id", None):
        item.extra_keyword_matches.add(id)
