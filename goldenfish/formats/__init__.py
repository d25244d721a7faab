"""Other people's files: documents, decisions, trackers, chats and each harness's transcripts. Nothing here writes."""

# The marks around text that goldenfish itself wrote, by which importers leave it out.
BLOCK_BEGIN = "<!-- goldenfish:begin -->"
BLOCK_END = "<!-- goldenfish:end -->"
BRIEF_TAG = "goldenfish-memory"
