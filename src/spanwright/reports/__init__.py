"""`--report`: an evaluation or a comparison, taken apart and written as one HTML file."""
