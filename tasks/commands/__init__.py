"""The `refcat` command. A subcommand is a module of its name, with a function `add_parser(commands)`."""
