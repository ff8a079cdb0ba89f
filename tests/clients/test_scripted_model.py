"""The other tests rely on the scripted model to refuse what a provider would."""

import json
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.clients.replies import ASKED

CHAT_CALL = {"role": "assistant", "tool_calls": [{"id": "a"}]}
TOOL_USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "input": {}}]}
THOUGHT = {"role": "assistant", "content": [{"type": "thinking", "signature": "another"}]}


@pytest.mark.parametrize(
    ("route", "conversation", "complaint"),
    [
        ("chat/completions", [ASKED, CHAT_CALL, ASKED], "have no response"),
        ("chat/completions", [{"role": "tool", "tool_call_id": "a", "content": ""}], "answers no"),
        ("responses", [{"type": "function_call", "call_id": "a"}], "have no output"),
        ("messages", [ASKED, TOOL_USE, ASKED], "must come first"),
        ("messages", [ASKED, THOUGHT, ASKED], "another conversation"),
        ("messages", [ASKED, {"role": "assistant", "content": "So "}], "whitespace"),
        ("messages", [{"role": "system", "content": "Be brief."}], "not a role"),
        ("messages", [ASKED], "no reply left"),
    ],
)
def test_a_request_that_a_provider_would_refuse_gets_a_400(route, conversation, complaint, model):
    body = {"messages": conversation, "input": conversation, "max_tokens": 9}
    with pytest.raises(HTTPError, match="400") as caught:
        urlopen(f"{model.openai_url}/{route}", json.dumps(body).encode())
    with caught.value as response:
        assert complaint in response.read().decode()
