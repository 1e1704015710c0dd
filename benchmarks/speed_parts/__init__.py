"""The parts of speed.py. Each is a function from the settings to the lines that it measured."""
