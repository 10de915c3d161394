"""The grader: it runs someone's agent against the stand-in, and judges it from outside."""
