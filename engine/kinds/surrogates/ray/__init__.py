"""Running a study's tasks on Ray."""
