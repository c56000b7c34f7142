"""What the app asks, and the runs and studies that the answers describe."""
