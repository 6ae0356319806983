"""Reading the tables that users bring."""
