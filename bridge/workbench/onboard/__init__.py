"""Turn a WSDL or a Python repository into a validated server, with client settings and deployment files."""
