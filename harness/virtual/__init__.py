"""Parts for running the real engine on a virtual clock: an event loop, a store and the order system."""
