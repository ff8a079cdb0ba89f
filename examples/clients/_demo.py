"""Gives the examples a model: the one that MODEL names, or else a scripted one that errs once."""

import atexit
import os
import tempfile
from pathlib import Path

from guardrail_adapters.testing import ScriptedModel

MODEL = os.environ.get("MODEL", "scripted")
TASK = "Write a Rust function that counts the words in a text."
MESSAGES = [{"role": "user", "content": TASK}]

_INVENTED = (
    "```rust\nuse word_tally_pro::count;\n\nfn words(text: &str) -> usize { count(text) }\n```"
)
_REPAIRED = "```rust\nfn words(text: &str) -> usize { text.split_whitespace().count() }\n```"

if MODEL == "scripted":
    _model = ScriptedModel(_INVENTED, _REPAIRED).__enter__()
    # A closed inventory, so that no registry is asked about the invented name.
    _folder = tempfile.TemporaryDirectory()
    atexit.register(_folder.cleanup)
    _inventory = Path(_folder.name, "crates.txt")
    _inventory.write_text("serde\n")
    os.environ.update(
        OPENAI_BASE_URL=_model.openai_url,
        OPENAI_API_KEY="none",
        ANTHROPIC_BASE_URL=_model.url,
        ANTHROPIC_API_KEY="none",
        GUARDRAIL_INVENTORY=str(_inventory),
        LITELLM_LOCAL_MODEL_COST_MAP="True",
    )
