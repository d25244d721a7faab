"""Other people's files: documents, decisions, trackers, chats and each harness's transcripts. Nothing here writes."""
