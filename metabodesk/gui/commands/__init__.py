"""Menu commands. Each module lists its own in `COMMANDS`, and may define `install(window)`,
which is called once the window is assembled.
"""
