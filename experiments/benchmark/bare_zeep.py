"""A program that calls the backend with stock zeep and nothing else. Each line asks for a call; it times itself."""

import json
import sys
import time

import zeep
from zeep.helpers import serialize_object


def main(wsdl: str) -> None:
    service = zeep.Client(wsdl).service  # type: ignore[no-untyped-call]
    for line in sys.stdin:
        operation, arguments = json.loads(line)
        began = time.perf_counter()
        result = service[operation](**arguments)
        seconds = time.perf_counter() - began
        first = serialize_object(result[0] if isinstance(result, list) else result)  # type: ignore[no-untyped-call]
        del result
        print(json.dumps([seconds, str(first)]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
