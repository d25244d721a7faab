from goldenfish.cli import goldenfish

goldenfish()
