"""Engines that run as a server, and the one way in which they are called."""
