"""The step screen: the loop, paused at each event."""
