"""HAR files and REA Evidence in, one Recording out."""
