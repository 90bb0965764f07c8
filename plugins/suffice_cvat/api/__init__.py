"""One project on a server, read and changed through the REST API."""
