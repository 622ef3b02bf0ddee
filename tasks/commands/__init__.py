"""The verbs of the `refcat` command. Each module has `add_parser(commands)`, and is named like its verb."""
