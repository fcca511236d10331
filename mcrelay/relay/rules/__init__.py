"""Selection rules as plain Python functions: the known schemes, and users' own."""
