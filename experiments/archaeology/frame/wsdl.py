"""A service's WSDL: document/literal, with no documentation."""

from collections.abc import Callable, Sequence
from pathlib import Path

from jinja2 import Template

from experiments.archaeology.frame.service import Element, Service
from experiments.archaeology.key import Column

_WSDL = Template("""<?xml version="1.0" encoding="utf-8"?>
<definitions name="SVC" targetNamespace="urn:svc" xmlns:tns="urn:svc" xmlns="http://schemas.xmlsoap.org/wsdl/"
    xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <types><xs:schema targetNamespace="urn:svc" elementFormDefault="qualified">
  {%- for name, content in messages.items() %}
    <xs:element name="{{ name }}">{{ content }}</xs:element>
  {%- endfor %}
  </xs:schema></types>
  {%- for name in messages %}
  <message name="{{ name }}"><part name="parameters" element="tns:{{ name }}"/></message>
  {%- endfor %}
  <portType name="SVC">
  {%- for name in operations %}
    <operation name="{{ name }}">
      <input message="tns:{{ name }}"/><output message="tns:{{ name }}Response"/>
    </operation>
  {%- endfor %}
  </portType>
  <binding name="SVC" type="tns:SVC">
    <soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
  {%- for name in operations %}
    <operation name="{{ name }}">
      <soap:operation soapAction="{{ name }}"/>
      <input><soap:body use="literal"/></input><output><soap:body use="literal"/></output>
    </operation>
  {%- endfor %}
  </binding>
  <service name="SVC"><port name="SVC" binding="tns:SVC"><soap:address location="http://127.0.0.1/"/></port></service>
</definitions>
""")


def write_wsdl(service: Service, folder: Path) -> str:
    """Returns the path of the file."""
    names, messages = sorted(service.operations), {}
    for name in names:
        operation = service.operations[name]
        messages[name] = _complex_type(service, operation.takes, operation.optional.__contains__)
        messages[f"{name}Response"] = _complex_type(service, operation.gives, lambda _: True)
    path = folder / "service.wsdl"
    path.write_text(_WSDL.render(operations=names, messages=messages), encoding="utf-8")
    return str(path)


def _complex_type(service: Service, elements: Sequence[Element], is_optional: Callable[[str], bool]) -> str:
    declared = []
    for each in elements:
        start = f'<xs:element name="{each.name}" minOccurs="{0 if is_optional(each.real_name) else 1}"'
        if isinstance(each.content, Column):
            declared.append(f'{start} type="xs:{"string" if service.is_text(each.content) else "long"}"/>')
        else:
            content = _complex_type(service, each.content, is_optional)
            declared.append(f'{start} maxOccurs="{"unbounded" if each.repeats else 1}">{content}</xs:element>')
    return f"<xs:complexType><xs:sequence>{''.join(declared)}</xs:sequence></xs:complexType>"
