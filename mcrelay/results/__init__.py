"""One kind of result for every method and model, with its files, tables and exports."""
