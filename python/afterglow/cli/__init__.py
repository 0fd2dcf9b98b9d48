"""The command line: a module for each command, and the few that they share."""
