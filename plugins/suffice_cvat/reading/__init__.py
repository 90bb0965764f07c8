"""What has happened in a project's jobs, as the core's tasks."""
