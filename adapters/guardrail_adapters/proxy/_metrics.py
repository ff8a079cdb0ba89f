"""The proxy's Prometheus metrics. No label holds anything that a caller or a model wrote."""

from concurrent.futures import Future

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.responses import Response

from guardrail import Report

_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"guardrail_{name}", meaning, labels, registry=registry)

        self._requests = counter("requests", "Requests, by how they ended.", "outcome")
        self._model_calls = counter("model_calls", "Calls to the model, re-prompts included.")
        self._findings = counter("findings", "Findings over all attempts.", "rule")
        self._tokens = counter("tokens", "Tokens over all attempts.", "kind")
        self._seconds = Histogram(
            "guardrail_request_seconds", "Judged requests.", buckets=_SECONDS, registry=registry
        )
        self.in_flight = Gauge(
            "guardrail_requests_in_flight", "Requests being served.", registry=registry
        )

    def count(self, outcome: str, report: Report | None, seconds: float) -> None:
        self._requests.labels(outcome).inc()
        if report is None:
            return
        self._seconds.observe(seconds)
        self._model_calls.inc(report.model_calls)
        self._tokens.labels("input").inc(max(report.usage.input_tokens, 0))
        self._tokens.labels("output").inc(max(report.usage.output_tokens, 0))
        for attempt in report.attempts:
            for finding in attempt.findings:
                self._findings.labels(finding.rule).inc()

    def count_judged(self, seconds: float, judged: Future[Report]) -> None:
        report = None if judged.exception() else judged.result()
        self.count(report.verdict if report else "error", report, seconds)

    def response(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
