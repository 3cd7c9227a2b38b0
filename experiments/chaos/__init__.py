"""Orders placed through real processes and sockets while calls are lost, cut, late or killed."""
