"""Three HTTP replicas on one Redis under many agents, while replicas and Redis are killed in mid-order."""
