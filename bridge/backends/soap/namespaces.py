"""The namespaces of the standards that SOAP services use."""

XS = "http://www.w3.org/2001/XMLSchema"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
SCHEMAS = (XS, "http://www.w3.org/2000/10/XMLSchema", "http://www.w3.org/1999/XMLSchema")
INSTANCES = tuple(f"{schema}-instance" for schema in SCHEMAS)
XML = "http://www.w3.org/XML/1998/namespace"

WSDL = "http://schemas.xmlsoap.org/wsdl/"
WSDL_SOAP_11 = "http://schemas.xmlsoap.org/wsdl/soap/"
WSDL_SOAP_12 = "http://schemas.xmlsoap.org/wsdl/soap12/"
WSDL_MIME = "http://schemas.xmlsoap.org/wsdl/mime/"

ENVELOPE_11 = "http://schemas.xmlsoap.org/soap/envelope/"
ENVELOPE_12 = "http://www.w3.org/2003/05/soap-envelope"
ENCODING_11 = "http://schemas.xmlsoap.org/soap/encoding/"
ENCODING_12 = "http://www.w3.org/2003/05/soap-encoding"
ENVELOPES = (ENVELOPE_11, ENVELOPE_12)
ENCODINGS = (ENCODING_11, ENCODING_12)

ADDRESSING = "http://www.w3.org/2005/08/addressing"
ADDRESSING_2004 = "http://schemas.xmlsoap.org/ws/2004/08/addressing"
ADDRESSING_METADATA = "http://www.w3.org/2007/05/addressing/metadata"
SECURITY = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"

XOP = "http://www.w3.org/2004/08/xop/include"
SWA_REF = "http://ws-i.org/profiles/basic/1.1/xsd"
APACHE = "http://xml.apache.org/xml-soap"
SERIALIZATION = "http://schemas.microsoft.com/2003/10/Serialization/"
DIFFGRAM = "urn:schemas-microsoft-com:xml-diffgram-v1"
MSDATA = "urn:schemas-microsoft-com:xml-msdata"


def qualified(namespace: str | None, name: str) -> str:
    """The name in lxml's `{namespace}local` notation."""
    return f"{{{namespace}}}{name}" if namespace else name
