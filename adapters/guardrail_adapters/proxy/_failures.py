"""What the proxy answers when it has no reply to give, worded so that every SDK raises it."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx
from starlette.responses import Response

from guardrail import AuditError, Blocked, GuardrailError, Report
from guardrail.edge import Overloaded, Pending
from guardrail_adapters.wire import Json

_log = logging.getLogger("guardrail.proxy")
# The rest of a report holds the rejected code, and this machine's paths.
_TOLD = {"verdict", "crates", "findings", "unchecked", "run_id", "cause", "model_calls", "usage"}


@dataclass
class Failure(Exception):
    status_code: int
    code: str
    message: str
    details: Json = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.message

    def error(self) -> Json:
        name = f"guardrail_{self.code}"
        return {"type": name, "code": name, "message": self.message, **self.details}

    def packed(self) -> bytes:
        return json.dumps(vars(self)).encode()

    def response(self) -> Response:
        body = json.dumps({"type": "error", "error": self.error()})
        return Response(body, self.status_code, self.headers, "application/json")


def failure_for(error: Exception) -> Failure:
    match error:
        case Failure():
            return error
        case Blocked(report=report):
            told = report.model_dump(mode="json", include=_TOLD)
            told["gates"] = [gate.model_dump(exclude={"details"}) for gate in report.gates]
            return Failure(422, "blocked", str(error), {"report": told}, verdict_headers(report))
        case httpx.TimeoutException():
            return Failure(504, "upstream_timeout", "the upstream did not answer in time")
        case httpx.HTTPError():
            # Only its kind is given, since its text can hold a key from the address or a header.
            message = f"the upstream could not be reached, or broke off ({type(error).__name__})"
            return Failure(502, "upstream_unreachable", message)
        case Overloaded():
            return Failure(503, "overloaded", str(error), headers={"retry-after": "5"})
        case AuditError():
            _log.error("%s", error)
            return Failure(503, "audit_failed", "the decision could not be written to the log")
        case GuardrailError():
            return Failure(502, "error", str(error))
    _log.error("internal error", exc_info=error)
    return Failure(500, "error", f"the proxy met an error of its own ({type(error).__name__})")


def verdict_headers(report: Report | Pending | None) -> dict[str, str]:
    if report is None:
        return {}
    return {"x-guardrail-run-id": report.run_id, "x-guardrail-verdict": report.verdict}
