"""The five flows: input, overflow, forgetting, recollection and learning."""
