"""The questions that ranking cannot answer: why some code is as it is, and what happened when."""
