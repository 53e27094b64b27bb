from treefold.operations.attempts import Attempt, Finished


def run_evaluation(attempt: Attempt) -> Finished:
    raise NotImplementedError
