"""A mock service for any WSDL, which answers with generated replies."""
