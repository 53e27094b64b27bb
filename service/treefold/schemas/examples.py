"""The made-up ids in the OpenAPI document's examples, which /docs replaces with real ones."""

DATASET_ID = "ds_0123456789abcdef"
JOB_ID = "job_0123456789abcdef"
BATCH_ID = "job_fedcba9876543210"
KEY_ID = "key_0123456789abcdef"
# Of the examples' model and dataset. Some examples delete, so it is one that no user would choose.
NAME = "docs-example"
