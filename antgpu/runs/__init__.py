"""Running a job from its options to its result: the driver, the run folder and the report."""
