"""What users are shown, and how their own texts are written."""
