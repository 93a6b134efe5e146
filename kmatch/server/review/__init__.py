"""The review page: its server, and the script that runs in the browser."""
