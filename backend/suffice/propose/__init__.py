"""Learning a team's objects from its answers, and proposing them in new images."""
