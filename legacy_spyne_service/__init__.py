"""A faithfully awful order system: SOAP over stored procedures in SQLite."""
