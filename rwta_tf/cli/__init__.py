"""The commands. They parse flags and hand over to the library."""
