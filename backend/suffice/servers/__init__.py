"""What an annotation server's plugin implements, and the rules and wording that all such plugins share."""
