"""The data that has a name: the demo, and TED with Wikipedia."""
