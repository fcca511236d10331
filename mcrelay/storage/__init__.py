"""Writing HDF5 files safely, and reading them with care."""
