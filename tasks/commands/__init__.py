"""The `refcat` command. A module's `add_parser(commands)` adds the subcommands that `cli` lists for it."""
