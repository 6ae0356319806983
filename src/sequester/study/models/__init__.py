"""Models: fitting them, running them, and storing what they predict."""
