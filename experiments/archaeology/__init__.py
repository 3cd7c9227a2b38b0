"""How much of an undocumented service's data dictionary `explore` recovers, and how much of what it says is right."""
