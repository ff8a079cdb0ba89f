"""LiteLLM as the command line uses it: quiet, and with failures put in one sentence."""

import logging
import os
import re
from typing import Any

_PREFIXES = re.compile(r"^(?:litellm\.\w+: |\w+(?:Error|Exception):? (?:- )?)+")


def quiet_litellm() -> Any:
    # Otherwise the import downloads a price table, and each failure prints advertising.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import litellm

    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


def explain_failure(model: str, error: Exception) -> str:
    cause = _PREFIXES.sub("", str(error).strip().partition("\n")[0]) or type(error).__name__
    if re.search(r"api[ _-]?key|credentials", cause, re.IGNORECASE):
        missing = quiet_litellm().validate_environment(model)["missing_keys"]
        if missing:
            return f"there is no API key for {model}. Set {' and '.join(missing)}."
    if re.search("connect", cause, re.IGNORECASE):
        return f"cannot reach {model}: {cause.rstrip('.')}. Check its address, and that it runs."
    return f"the call to {model} failed: {cause}"
