"""Running a suite, and carrying out a plan: the schedule, one loop, and resuming."""
