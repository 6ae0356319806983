"""The `sequester` command, one file a subcommand."""
