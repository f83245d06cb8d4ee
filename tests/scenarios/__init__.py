"""Programs that fail in known ways, and the table of what cudawhy must say of each, on a GPU and on the simulator."""
