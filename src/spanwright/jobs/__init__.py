"""Each task from end to end: from the data that a user gives, to a model or a report."""
