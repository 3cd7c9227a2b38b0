"""The path of one request through the service."""

from dataclasses import dataclass, replace
from http import HTTPStatus

from legacy_spyne_service import control
from legacy_spyne_service.codes import Code
from legacy_spyne_service.database import Database
from legacy_spyne_service.endpoint import Endpoint, Malformed, Request
from legacy_spyne_service.traffic import Call, Ending, Fault, Traffic
from legacy_spyne_service.web import MAX_BODY_BYTES, HttpReply, HttpRequest

XML = "text/xml; charset=utf-8"


@dataclass(frozen=True)
class Service:
    endpoint: Endpoint
    database: Database
    traffic: Traffic
    controllable: bool

    def handle(self, http: HttpRequest) -> HttpReply | None:
        if self.controllable and http.path.startswith(control.PREFIX):
            return control.handle(self.traffic, http)
        if http.path != "/":
            return _page(HTTPStatus.NOT_FOUND)
        if http.method == "POST":
            return self._call(http)
        if self.traffic.conditions.outage:
            return _page(HTTPStatus.SERVICE_UNAVAILABLE)
        if http.method in ("GET", "HEAD") and http.query.lower() == "wsdl":
            return HttpReply(HTTPStatus.OK, XML, self.endpoint.wsdl(http.address))
        return _fault(self.endpoint.reject(Malformed("POST a SOAP 1.1 envelope, or GET /?wsdl")))

    def _call(self, http: HttpRequest) -> HttpReply | None:
        request = self._read(http)
        with self.traffic.arrival(request.operation if isinstance(request, Request) else "") as call:
            if call.conditions.outage:
                call.ending = Ending.OUTAGE
                return _page(HTTPStatus.SERVICE_UNAVAILABLE)
            if not call.admitted:
                call.ending = Ending.BUSY
                return _fault(self.endpoint.refuse(Code.BUSY))
            if isinstance(request, Malformed):
                call.ending = Ending.MALFORMED
                return _fault(self.endpoint.reject(request))
            self.traffic.spring(call)
            return self._run(request, call)

    def _read(self, http: HttpRequest) -> Request | Malformed:
        if http.body is None:
            return Malformed(f"The request is incomplete, or longer than {MAX_BODY_BYTES} bytes")
        try:
            return self.endpoint.read(http.body, http.charset)
        except Malformed as error:
            return error

    def _run(self, request: Request, call: Call) -> HttpReply | None:
        fault, seconds = (call.trap.fault, call.trap.seconds) if call.trap else (None, 0.0)
        self.traffic.pause(call, call.conditions.latency + (seconds if fault is Fault.LATE else 0))
        if call.abandoned or fault is Fault.REQUEST_LOST:
            call.ending = Ending.DROPPED
            return None
        answer = self.endpoint.run(request, self.database)
        if fault is Fault.HOLD:
            call.ending = Ending.HELD
            self.traffic.pause(call, seconds)
        call.ending = answer.error_number or Ending.OK
        reply = _fault(answer.envelope) if answer.error_number else HttpReply(HTTPStatus.OK, XML, answer.envelope)
        return _damaged(reply, fault)


def _damaged(reply: HttpReply, fault: Fault | None) -> HttpReply | None:
    match fault:
        case Fault.REPLY_LOST:
            return None
        case Fault.REPLY_CUT:
            return replace(reply, cut_short=True)
        case Fault.BAD_GATEWAY:
            return _page(HTTPStatus.BAD_GATEWAY)
        case _:
            return reply


def _fault(envelope: bytes) -> HttpReply:
    return HttpReply(HTTPStatus.INTERNAL_SERVER_ERROR, XML, envelope)


def _page(status: HTTPStatus) -> HttpReply:
    title = f"{status.value} {status.phrase}"
    page = f"<html><head><title>{title}</title></head><body><h1>{title}</h1><hr></body></html>"
    return HttpReply(status, "text/html", page.encode())
