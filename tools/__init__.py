"""Programs that maintain the files the project ships."""
