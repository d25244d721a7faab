"""Finding records: their origins, the index, and ranking. It is given a catalog, and knows no workspace."""
