from treefold.operations.attempts import Attempt, Finished


def run_batch(attempt: Attempt) -> Finished:
    raise NotImplementedError
