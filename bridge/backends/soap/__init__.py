"""The SOAP backend, and the only importer of zeep."""
