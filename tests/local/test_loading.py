"""A model's folder is data: none of its code runs, and what cannot be used is refused."""

import json
import pickle
from contextlib import suppress

import pytest

from guardrail import GuardrailError
from guardrail_adapters.local import LocalModel
from tests.local.models import asking, greedy, tiny

AUTO_MAP = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}


def edit(file, changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture
def trace(tmp_path, monkeypatch):
    """A file that the model's code would make, even for a user who agrees to every question."""
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    tiny(tmp_path)
    (tmp_path / "custom_generate").mkdir()
    for name in ("own.py", "custom_generate/generate.py"):
        (tmp_path / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    return tmp_path / "ran"


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("config.json", {"auto_map": AUTO_MAP}),
        ("config.json", {"auto_map": AUTO_MAP, "model_type": "own"}),
        (
            "tokenizer_config.json",
            {"auto_map": {"AutoTokenizer": ["own.Own", "own.Own"]}, "tokenizer_class": "Own"},
        ),
    ],
)
def test_a_repositorys_python_is_not_run(tmp_path, trace, file, changes):
    edit(tmp_path / file, changes)
    with suppress(GuardrailError):
        greedy(LocalModel(tmp_path), asking("a"))
    assert not trace.exists()


def test_pickled_weights_are_not_opened(tmp_path, trace):
    class Weights:
        def __reduce__(self):
            return open, (str(trace), "w")

    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "pytorch_model.bin").write_bytes(pickle.dumps(Weights()))
    with pytest.raises(GuardrailError, match=r"no file named model\.safetensors"):
        LocalModel(tmp_path)
    assert not trace.exists()


def test_a_chat_template_cannot_reach_python(tmp_path, trace):
    template = f"{{{{ lipsum.__globals__.__builtins__.open({str(trace)!r}, 'w') }}}}"
    with pytest.raises(GuardrailError, match="unsafe"):
        LocalModel(tiny(tmp_path, template=template))(asking("a"))
    assert not trace.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "mamba"}, "architecture `mamba`, .* one of gemma"),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "`dynamic` RoPE"),
        ({"quantization_config": {"quant_method": "mxfp4"}}, "stored quantized"),
        ({"num_hidden_layers": 3}, "lack the weights `model.layers.2"),
        ({"hidden_size": 32}, "cannot load the model"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(tmp_path, changes, message):
    edit(tiny(tmp_path) / "config.json", changes)
    with pytest.raises(GuardrailError, match=message):
        LocalModel(tmp_path)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_file_that_is_cut_short_is_an_error(tmp_path, file):
    path = tiny(tmp_path) / file
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(GuardrailError, match="cannot load the model"):
        LocalModel(tmp_path)


def test_an_unknown_model_is_named(tmp_path):
    with pytest.raises(GuardrailError, match=r"cannot load the model `.*absent`: there is no such"):
        LocalModel(tmp_path / "absent")


def test_a_model_needs_a_chat_template(tmp_path):
    with pytest.raises(GuardrailError, match="has no chat template"):
        LocalModel(tiny(tmp_path, template=None))


def test_a_second_model_needs_the_same_vocabulary(folder, tmp_path):
    with pytest.raises(GuardrailError, match="different vocabularies"):
        LocalModel(folder, smaller=tiny(tmp_path, letters="abc"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "gpu"}, "cannot use the device `gpu`"),
        ({"device": "cuda:99"}, "cannot use the device `cuda:99`"),
        ({"precision": "int4"}, '"full" or "int8"'),
        ({"precision": "int8", "device": "cuda"}, "is for a CPU"),
    ],
)
def test_a_bad_option_is_named(folder, options, message):
    with pytest.raises(GuardrailError, match=message):
        LocalModel(folder, **options)
