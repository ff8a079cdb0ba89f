import pytest
import torch

from guardrail_adapters.local import LocalModel
from tests.local.models import tiny


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tiny(tmp_path_factory.mktemp("model"))


@pytest.fixture
def model(folder):
    return LocalModel(folder)


@pytest.fixture
def passes():
    """How many tokens each pass over a model's weights has read."""
    sizes = []

    def count(layer, given):
        if isinstance(layer, torch.nn.Embedding):
            sizes.append(given[0].numel())

    with torch.nn.modules.module.register_module_forward_pre_hook(count):
        yield sizes
