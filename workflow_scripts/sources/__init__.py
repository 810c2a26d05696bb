"""One importer per source of data. `workflow_scripts.datasets` says what each holds."""
