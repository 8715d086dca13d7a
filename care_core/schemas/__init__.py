"""Job options, resources and reports, defined once for the API, the command and the worker."""
