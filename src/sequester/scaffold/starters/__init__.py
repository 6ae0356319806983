"""The scripts that `init` puts in models/, for tasks that take commands."""
