"""The Luigi DAG and the command line."""
