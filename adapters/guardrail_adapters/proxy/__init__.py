"""A guarding proxy for Chat Completions, Responses and Messages. It needs the `proxy` extra."""

from guardrail_adapters.proxy._access import Access, is_loopback
from guardrail_adapters.proxy._app import Proxy
from guardrail_adapters.proxy._server import listen, run
from guardrail_adapters.proxy._upstream import Upstream

__all__ = ["Access", "Proxy", "Upstream", "is_loopback", "listen", "run"]
