import warnings

import pytest

from guardrail import UnverifiedWarning
from guardrail_adapters.testing import ScriptedModel
from tests.gates.conftest import first_on_path, no_sandbox, sandbox  # noqa: F401
from tests.generated.calls import Caller


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def call(model, tmp_path, request):
    request.getfixturevalue("sandbox")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnverifiedWarning)
        yield Caller(model, tmp_path)
