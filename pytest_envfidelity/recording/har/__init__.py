"""HAR files, as real recorders write them."""
