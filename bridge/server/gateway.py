"""The way from any tool to the backend: reads through the guard, writes through the journal."""

from collections.abc import Collection, Mapping

from bridge.backends.explain import explain
from bridge.backends.interface import CallError, Reply
from bridge.errors import Json
from bridge.guard.gate import Claim
from bridge.guard.read_cache import SharedReads
from bridge.toolset.call_context import CallContext
from bridge.toolset.legacy import ReadAccess
from bridge.writes.admission import WriteJob, WriteOptions
from bridge.writes.attempt import WriteAttempt, WriteContext
from bridge.writes.runner import WriteRunner

_LEAST_WAIT = 10.0


class Gateway:
    def __init__(
        self, means: WriteContext, reads: SharedReads, runner: WriteRunner, declared_failures: Collection[str]
    ) -> None:
        self.runner = runner
        self._means = means
        self._reads = reads
        self._declared_failures = declared_failures

    def declares_failure(self, operation: str) -> bool:
        return operation in self._declared_failures

    def access(self, request: CallContext) -> ReadAccess:
        """For one read tool. Its last call must start early enough to time out before the client gives up."""
        means = self._means
        claim = Claim(
            request.caller, means.clock() + max(request.patience - means.gate.timeout, _LEAST_WAIT), calls=request.calls
        )
        return ReadAccess(means.gate, self._reads.read, lambda: claim, means.clock, means.authorship)

    async def read(self, operation: str, arguments: Mapping[str, Json], request: CallContext) -> dict[str, Json]:
        gate = self._means.gate
        try:
            return _success(
                await self._reads.read(operation, gate.check(operation, arguments), self.access(request).claim())
            )
        except CallError as error:
            raise explain(error, gate.faults) from error

    async def write(
        self, operation: str, arguments: Mapping[str, Json], request: CallContext, options: WriteOptions
    ) -> dict[str, Json]:
        checked = self._means.gate.check(operation, arguments)

        async def run(attempt: WriteAttempt) -> dict[str, Json]:
            return _success(await attempt.sole_change(operation, checked))

        return await self.runner.write(WriteJob(operation, checked, run), options, request)


def age_of(age: float | None) -> dict[str, Json]:
    return {} if age is None else {"cache_age_s": age}


def _success(reply: Reply) -> dict[str, Json]:
    headers = {"headers": reply.headers} if reply.headers else {}
    return {"result": reply.result, "warnings": reply.warnings, **headers, **age_of(reply.age)}
