"""The shapes of what Sequester stores. This package imports nothing else of ours."""
