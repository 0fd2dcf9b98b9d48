"""The `afterglow` command: a module per subcommand."""
