"""What any program needs of the operating system: files, processes, threads and progress."""
