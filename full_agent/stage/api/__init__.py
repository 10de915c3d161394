"""The stand-in: a Messages API on loopback, with the rules of the real one."""
