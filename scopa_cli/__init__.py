"""The `scopa` command. Heavy imports wait inside the subcommands, so that --help is quick."""
