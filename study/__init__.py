"""The study file, the input space, outcomes and the ledger."""
