"""The verbs of the `refcat` command. Each module has `add_parser(commands)`."""
