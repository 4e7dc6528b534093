"""Turns one run of a Pyro model into a graph that the library can replay."""
