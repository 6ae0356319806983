"""Lets `python -m sequester` stand in for the `sequester` command."""

from sequester.cli.main import main

if __name__ == "__main__":
    main()
