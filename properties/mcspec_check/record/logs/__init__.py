"""Reading recorded runs and their tables, from files and from memory."""
