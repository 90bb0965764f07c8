"""Label Studio's results (prompts, masks and advice), read and written."""
