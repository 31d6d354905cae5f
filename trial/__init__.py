"""The live trial, which .github/workflows/trial.yml runs. docs/releasing.md says how."""
