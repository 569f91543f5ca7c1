"""Files in, calls to the library out: TOML specs and data files. The command line is the way in."""
