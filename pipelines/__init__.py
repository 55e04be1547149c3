"""The click commands: parse, call the engine, print."""
