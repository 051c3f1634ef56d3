"""What a run takes from the machine: threads, memory, temporary files and codecs."""
