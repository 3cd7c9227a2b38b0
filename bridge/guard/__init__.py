"""What stands between callers and the backend: token bucket, circuit breaker and retries."""
