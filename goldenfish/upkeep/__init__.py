"""Looking after what is stored: intake, editing, erasure, consolidation, folding, diff, export and the doctor."""
