"""The five flows between the layers: input, overflow, forgetting, recollection and learning."""
