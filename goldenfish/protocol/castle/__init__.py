"""The Castle: recipes, fixes, decisions and facts."""
