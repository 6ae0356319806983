"""What a pull request changes in a study, for `sequester diff`."""
