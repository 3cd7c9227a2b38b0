"""`onboard --explore`: run the exploration, and make the starter toolset and a part of the report from it."""
