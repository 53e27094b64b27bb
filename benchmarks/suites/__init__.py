"""Each module here is one suite: `run(data_folder)` yields its `Line`s."""
