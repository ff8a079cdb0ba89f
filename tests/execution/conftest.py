import pytest

from tests.execution.dialects import DIALECTS, Trial
from tests.gates.conftest import first_on_path, no_sandbox, sandbox  # noqa: F401
from tests.languages.javascript.conftest import compiler, registry, with_tsc  # noqa: F401
from tests.support.needs import program


@pytest.fixture
def trial(language, tmp_path):
    program(DIALECTS[language].program)
    return Trial(language, tmp_path)
