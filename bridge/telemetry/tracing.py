"""An OpenTelemetry span round each backend call."""

from collections.abc import Mapping

from opentelemetry import trace

from bridge.backends.interface import Backend, Deadline, Reply
from bridge.errors import Json


class Traced:
    """A span holds names only: never an argument, a reply or the text of an error."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._tracer = trace.get_tracer("legacy-bridge")

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        return self._backend.check(operation, arguments)

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        with self._tracer.start_as_current_span(
            f"backend {operation}",
            kind=trace.SpanKind.CLIENT,
            attributes={"rpc.method": operation, "legacy_bridge.write": deadline.send_by is not None},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                return await self._backend.call(operation, arguments, deadline)
            except Exception as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(trace.StatusCode.ERROR)
                raise
