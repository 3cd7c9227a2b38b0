"""An OpenTelemetry span round each backend call."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace


@contextmanager
def backend_span(operation: str, *, is_write: bool) -> Iterator[None]:
    """The span holds names only: never an argument, a reply or the text of an error."""
    with trace.get_tracer("legacy-bridge").start_as_current_span(
        f"backend {operation}",
        kind=trace.SpanKind.CLIENT,
        attributes={"rpc.method": operation, "legacy_bridge.write": is_write},
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR)
            raise
