"""What a task's annotations come to, as the core's answers and submissions."""
