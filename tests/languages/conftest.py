import pytest

from tests.languages.javascript.conftest import compiler, registry, with_tsc  # noqa: F401
from tests.languages.python.conftest import index  # noqa: F401
from tests.languages.ruby.conftest import server  # noqa: F401


@pytest.fixture
def users_own(request):
    """Gives the registry on loopback that the user's installer for a language is set to use."""
    fixtures = {"python": "index", "javascript": "registry", "ruby": "server"}
    return lambda language: request.getfixturevalue(fixtures[language])
