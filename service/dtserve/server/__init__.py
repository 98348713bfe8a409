"""What runs the app for the `dtserve` command: processes, connections and threads."""
