"""The demo: the stand-in as a child process, and the story told against it."""
