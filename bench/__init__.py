"""The benchmark. It drives Mayday from outside, and alone reads the ledger of the patient."""
